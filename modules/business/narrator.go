package business

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/store"
)

const (
	// maxHops is how many refs may lie between a record and whom it concerns.
	maxHops = 2

	maxNameLength = 60
)

// A narrator puts the changes of one write into a person's words.
type narrator struct {
	changes []record.Change
	get     func(m *model.Model, id string) (record.Row, error)

	// records and created are by id, which is unique across models.
	records map[any]model.Record
	created map[any]bool

	// names has those that were shown of records that exist, by id.
	names map[string]string

	// err is the first failure of get.
	err error
}

func newNarrator(ctx context.Context, tx *store.Tx, changes []record.Change) *narrator {
	n := &narrator{
		changes: changes, records: map[any]model.Record{}, created: map[any]bool{}, names: map[string]string{},
		get: func(m *model.Model, id string) (record.Row, error) { return record.Get(ctx, tx, m, id) },
	}
	for _, c := range changes {
		id := known(c)[model.ID]
		n.records[id], n.created[id] = known(c), c.Before == nil
	}
	return n
}

// about is the effect of a command on one record, which it puts first. Its
// Witness covers only the names that it shows: renaming a customer must void an
// approval that was given for the old name.
func (n *narrator) about(verb string, m *model.Model, id string, landmarks []*model.Field) tool.Effect {
	if i := slices.IndexFunc(n.changes, func(c record.Change) bool { return known(c)[model.ID] == id }); i > 0 {
		n.changes = slices.Concat(n.changes[i:i+1], n.changes[:i], n.changes[i+1:])
	}
	r := n.record(m, id)
	summary := strings.TrimSpace(verb + " " + noun(m) + " " + n.name(m, r))
	if whom := n.concerns(m, r, maxHops); whom != "" {
		summary += " for " + whom
	}
	effect := n.effect(summary, landmarks)
	effect.Witness = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", n.names)))
	return effect
}

// landmarks are the fields by which an approver knows a record that an action
// moves: its name, its short required fields and its totals.
func landmarks(m *model.Model) []*model.Field {
	return slices.DeleteFunc(slices.Clone(m.Fields), func(f *model.Field) bool {
		return f != m.Display && f.Kind != model.Money && (f.Kind == model.Longtext || !f.Required)
	})
}

func (n *narrator) record(m *model.Model, id string) model.Record {
	if n.records[id] == nil && n.err == nil {
		var row record.Row
		row, n.err = n.get(m, id)
		n.records[id] = row.Values
	}
	return n.records[id]
}

// name is the record's display value on one short line, or empty.
func (n *narrator) name(m *model.Model, r model.Record) string {
	f := m.Display
	if f == nil || rights.Restricted(f) || f.Kind == model.Ref || f.Kind == model.Sequence && n.created[r[model.ID]] {
		return ""
	}
	name := f.Show(r[f.Name])
	if id, ok := r[model.ID].(string); ok && !n.created[id] {
		n.names[id] = name
	}
	return clip(strings.Join(strings.Fields(name), " "), maxNameLength)
}

func (n *narrator) title(m *model.Model, r model.Record) string {
	return strings.TrimSpace(m.Label() + " " + n.name(m, r))
}

// concerns names the nearest person or firm that the record refers to.
func (n *narrator) concerns(m *model.Model, r model.Record, hops int) string {
	var further string
	for _, f := range m.Fields {
		id, isSet := r[f.Name].(string)
		if f.Kind != model.Ref || !isSet || rights.Restricted(f) {
			continue
		}
		if f.To.Display != nil && f.To.Display.Personal {
			return n.name(f.To, n.record(f.To, id))
		}
		if further == "" && hops > 1 {
			further = n.concerns(f.To, n.record(f.To, id), hops-1)
		}
	}
	return further
}

func (n *narrator) show(f *model.Field, v any) string {
	id, isSet := v.(string)
	if f.Kind != model.Ref || !isSet {
		return f.Show(v)
	}
	switch name := n.name(f.To, n.record(f.To, id)); {
	case name != "":
		return name
	case n.created[id]:
		return "the new " + noun(f.To)
	default:
		return f.To.Label() + " " + id
	}
}

// noun is a model's name inside a sentence.
func noun(m *model.Model) string { return strings.ReplaceAll(m.Name, "_", " ") }

func clip(text string, runes int) string {
	if short := fmt.Sprintf("%.*s", runes, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}
