package records

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// Each list of referrers costs a call, so a view bounds them.
const (
	maxRelated  = 20
	relatedRows = 5
)

// So do the actions of each line. Further lines have theirs on their own pages.
const maxActingLines = 30

// A View is one record, with what can be done to it.
type View struct {
	Row
	Model            *Model
	Version          string
	Frozen           bool
	Created, Updated time.Time

	// Actions can run now. Blocked are the moves that only a rule stands in the way of.
	Actions []Action
	Blocked []Blocked

	// Lines is nil for a model without any. Parent is the address of a line's record.
	Lines   *Lines
	Parent  string
	Related []Related

	// A Deleted record has no Cells, and only the Actions that erase.
	Deleted bool
	History History

	stored stored

	// below is the version under which the history was asked for, or 0.
	below int
}

// Lines are those of a record.
type Lines struct {
	Table
	Model *Model

	// Actions has those that can run now, by the id of their line.
	Actions map[string][]Action
}

// A Blocked action says Why.
type Blocked struct{ Label, Why string }

// Related are the newest records that refer to another by one field.
type Related struct {
	Table
	Model *Model
	By    *Field

	// More is the address of all of them, if there are more.
	More string
}

// View reads a record and its lines, and for AddHistory the entries below a version,
// or for 0 the newest.
func (cl *Client) View(ctx context.Context, m *Model, id string, below int) (*View, error) {
	s, err := cl.get(ctx, m, arguments{"id": id, "history": true, "history_before": below})
	if err != nil {
		return nil, err
	}
	if s.Deleted {
		return deletedView(m, id, s, below), nil
	}
	if err := cl.addRecordCurrencies(ctx, m, s.Value); err != nil {
		return nil, err
	}
	// An empty field is worth its place only if it can be filled in.
	shown := m.where(func(f *Field) bool { return s.Value[f.Name] != nil || !f.ReadOnly && !s.Frozen })
	t, err := cl.table(ctx, m, shown, []record{s.Value})
	if err != nil {
		return nil, err
	}
	v := &View{Row: t.Rows[0], Model: m, Version: s.Value.text("version"), Frozen: s.Frozen, stored: s, below: below}
	// The commands write both in this layout.
	v.Created, _ = time.Parse(time.RFC3339, s.Value.text("created_at"))
	v.Updated, _ = time.Parse(time.RFC3339, s.Value.text("updated_at"))
	for _, a := range m.Actions {
		switch {
		case !a.startsFrom(s.Value):
		case !slices.Contains(s.Barred, a.Name):
			v.Actions = append(v.Actions, a)
		case a.Field != "" && !a.Destructive:
			v.Blocked = append(v.Blocked, Blocked{a.Label, cmp.Or(s.BarredBy[a.Name], "a rule of the "+m.Noun()+" stands in the way")})
		}
	}
	if !s.Frozen && m.Can(deletion.Name) {
		v.Actions = append(v.Actions, deletion)
	}
	if lines := cl.Model(m.Lines); lines != nil {
		rows := s.Value.lines()
		filled := func(f *Field) bool {
			return f.Name != lines.Parent && slices.ContainsFunc(rows, func(r record) bool { return r[f.Name] != nil })
		}
		t, err = cl.table(ctx, lines, lines.where(filled), rows)
		v.Lines = &Lines{Table: t, Model: lines}
	}
	if ref := m.field(m.Parent); ref != nil && cl.Model(ref.To) != nil {
		v.Parent = cl.Model(ref.To).Path() + "/" + s.Value.text(ref.Name)
	}
	return v, err
}

func deletedView(m *Model, id string, s stored, below int) *View {
	last := record{"id": id}
	v := &View{Model: m, Deleted: true, stored: s, below: below}
	if len(s.History) > 0 && !s.History[0].Erased {
		v.Version = strconv.FormatInt(s.History[0].Version, 10)
		v.Actions = slices.DeleteFunc(slices.Clone(m.Actions), func(a Action) bool { return !a.Erases })
		for _, c := range s.History[0].Changes {
			last[c.Field] = c.Before
		}
	}
	v.Row = Row{ID: id, Name: m.name(last), Link: m.Path() + "/" + id}
	return v
}

// Facts are the filled Cells that fit a confirmation: no long text, and no text that was only copied.
func (v *View) Facts() []Cell {
	return slices.DeleteFunc(slices.Clone(v.Cells), func(c Cell) bool {
		return c.Text == "" || c.Kind == recordapi.Longtext || c.Kind == recordapi.Text && c.ReadOnly
	})
}

// AddLineActions finds what can be done to each line.
func (cl *Client) AddLineActions(ctx context.Context, v *View) error {
	if v.Lines == nil || len(v.Lines.Model.Actions) == 0 {
		return nil
	}
	m := v.Lines.Model
	v.Lines.Actions = map[string][]Action{}
	for _, row := range v.Lines.Rows[:min(len(v.Lines.Rows), maxActingLines)] {
		s, err := cl.get(ctx, m, arguments{"id": row.ID})
		if errors.Is(err, ErrNotFound) { // it was removed just now
			continue
		} else if err != nil {
			return err
		}
		for _, a := range m.Actions {
			if a.startsFrom(s.Value) && !slices.Contains(s.Barred, a.Name) {
				v.Lines.Actions[row.ID] = append(v.Lines.Actions[row.ID], a)
			}
		}
	}
	return nil
}

// AddRelated adds what refers to the record.
func (cl *Client) AddRelated(ctx context.Context, v *View) error {
	var all []Related
	for _, m := range cl.models() {
		for _, f := range m.where(func(f *Field) bool { return f.To == v.Model.Name && !f.Secret() && m.Parent == "" }) {
			all = append(all, Related{Model: m, By: f})
		}
	}
	for _, r := range all[:min(len(all), maxRelated)] {
		found, err := cl.find(ctx, r.Model, arguments{"filter": []filter{{r.By.Name, "eq", v.ID}}, "order": orderBy("id", "desc"), "limit": relatedRows + 1})
		if err != nil {
			return err
		}
		if len(found) > relatedRows {
			found, r.More = found[:relatedRows], r.Model.Path()+"?"+url.Values{"by." + r.By.Name: {v.ID}}.Encode()
		}
		if r.Table, err = cl.table(ctx, r.Model, r.Model.columns(r.By.Name), found); err != nil {
			return err
		}
		if len(found) > 0 {
			v.Related = append(v.Related, r)
		}
	}
	return nil
}
