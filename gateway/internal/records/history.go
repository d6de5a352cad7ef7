package records

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// maxLineEdits keeps an entry readable. Further lines are counted.
const maxLineEdits = 50

// A storedEntry is one of the history that get gives.
type storedEntry struct {
	recordapi.Write
	Changes []storedChange
	Lines   []struct {
		ID, Verb string
		Changes  []storedChange
	}
	Reordered bool `json:"lines_reordered"`
}

type storedChange struct {
	Field         string
	Before, After any
}

// A History is some entries of a record, newest first.
type History struct {
	Entries []Entry

	// Older is the version below which more follow, or 0.
	Older int64
}

// An Entry is one write of a record, as a page shows it.
type Entry struct {
	recordapi.Write
	Title string
	Time  time.Time

	Edits     []Edit
	Lines     []LineEdit
	MoreLines int
	Reordered bool
}

// An Edit has a field's value before and after, or only one if it had none or its record went.
type Edit struct {
	Label  string
	Values []Cell
}

// A LineEdit is what an Entry did to one line.
type LineEdit struct {
	Title string
	Edits []Edit
}

var pastTense = map[string]string{"create": "Created", "update": "Changed", "delete": "Deleted"}

// AddHistory spells out the history that View read.
func (cl *Client) AddHistory(ctx context.Context, v *View) error {
	m, lines := v.Model, cl.Model(v.Model.Lines)
	names, err := cl.historyNames(ctx, m, lines, v.stored.History)
	if err != nil {
		return err
	}
	spans, err := cl.spans(ctx, v)
	if err != nil {
		return err
	}
	for i, s := range v.stored.History {
		e := Entry{Write: s.Write, Title: m.titleOf(s.Write), Edits: cl.edits(m, s.Verb, s.Changes, spans[i][v.ID], names), Reordered: s.Reordered}
		e.Time, _ = time.Parse(time.RFC3339, s.At) // the command writes this layout
		for _, line := range s.Lines {
			if lines == nil || len(e.Lines) == maxLineEdits {
				e.MoreLines++
			} else if edits := cl.edits(lines, line.Verb, line.Changes, spans[i][line.ID], names); len(edits) > 0 || line.Verb != "update" {
				e.Lines = append(e.Lines, LineEdit{Title: pastTense[line.Verb] + " " + v.lineName(lines, line.ID, line.Verb), Edits: edits})
			}
		}
		if v.History.Entries = append(v.History.Entries, e); v.stored.MoreHistory {
			v.History.Older = s.Version
		}
	}
	return nil
}

// historyNames finds what the refs in the entries point at.
func (cl *Client) historyNames(ctx context.Context, m, lines *Model, entries []storedEntry) (map[target]string, error) {
	var fields []*Field
	var values []record
	add := func(m *Model, changes []storedChange) {
		for _, c := range changes {
			if f := m.field(c.Field); f != nil && f.Kind == recordapi.Ref {
				// A record and its lines may each have a ref of one name.
				byTarget := &Field{Field: recordapi.Field{Name: f.To, To: f.To}}
				if !slices.ContainsFunc(fields, func(other *Field) bool { return other.To == f.To }) {
					fields = append(fields, byTarget)
				}
				values = append(values, record{f.To: c.Before}, record{f.To: c.After})
			}
		}
	}
	for _, e := range entries {
		add(m, e.Changes)
		for i := 0; lines != nil && i < len(e.Lines); i++ {
			add(lines, e.Lines[i].Changes)
		}
	}
	return cl.names(ctx, fields, values)
}

func (cl *Client) edits(m *Model, verb string, changes []storedChange, s span, names map[target]string) (edits []Edit) {
	for _, c := range changes {
		f := m.field(c.Field)
		if f == nil {
			continue
		}
		edit := Edit{Label: f.Label}
		if verb == "delete" || c.Before != nil {
			edit.Values = append(edit.Values, cl.cell(f, s.before, names))
		}
		if verb != "delete" {
			edit.Values = append(edit.Values, cl.cell(f, s.after, names))
		}
		edits = append(edits, edit)
	}
	return edits
}

// lineName tells which line was changed. One that came or went is known by its values.
func (v *View) lineName(lines *Model, id, verb string) string {
	all := v.stored.Value.lines()
	if i := slices.IndexFunc(all, func(line record) bool { return line.id() == id }); i >= 0 && verb == "update" {
		return "the line “" + lines.name(all[i]) + "”"
	}
	return "a line"
}

// titleOf says what happened to a record, and by which command if that is not plain.
func (m *Model) titleOf(w recordapi.Write) string {
	did := pastTense[w.Verb]
	name, command, isTool := strings.Cut(w.Command, "__")
	switch {
	case !isTool:
		return did + " by an " + w.Command
	case name == m.Name && command == w.Verb, name == m.Lines && pastTense[command] != "":
		return did
	case name == m.Name && command == "bulk_create":
		return did + " with others"
	}
	label := prose.Capital(optionLabel(command))
	if name == m.Name {
		return label
	}
	if strings.Contains(label, " ") && command != "bulk_create" { // which no object can follow
		return did + " by “" + label + "” of the " + optionLabel(name)
	}
	return did + " by “" + label + " " + optionLabel(name) + "”"
}
