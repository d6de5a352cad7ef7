// Package preview describes the changes of a write for its approver, and gives
// the witness by which an approval is known to still fit the data.
package preview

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

// maxHops is how many refs may lie between a record and whom it concerns.
const maxHops = 2

// A Describer puts the changes of one write into a person's words.
type Describer struct {
	own     *model.Model
	changes []record.Change
	get     func(m *model.Model, id string) (record.Row, error)

	// records and created are by id, which is unique across models.
	records map[any]model.Record
	created map[any]bool

	// names has those that were shown of records that exist, by id.
	names map[string]string

	// listed has a change for each of the Effect's Changes.
	listed []record.Change

	// undoing says that the records which come are not new, and have their numbers.
	undoing bool

	err error
}

// NewDescriber reads other records in tx, which must be that of the changes. own is
// the model of the command.
func NewDescriber(ctx context.Context, tx *store.Tx, own *model.Model, changes []record.Change) *Describer {
	d := &Describer{
		own: own, changes: changes, records: map[any]model.Record{}, created: map[any]bool{}, names: map[string]string{},
		get: func(m *model.Model, id string) (record.Row, error) { return record.Get(ctx, tx, m, id) },
	}
	for _, c := range changes {
		id := subject(c)[model.ID]
		d.records[id], d.created[id] = subject(c), c.Before == nil
	}
	return d
}

// isForeign reports whether c updates a record that the command's group may be unable
// to read. Of that, a person learns only the name and what the write changes.
func (d *Describer) isForeign(c record.Change) bool {
	return c.Verb() == tool.Updates && c.Model.ReadGroup != d.own.ReadGroup
}

// Effect is the effect of the command on one record, which it puts first. Its
// Witness covers only the names that it shows: renaming a customer must void an
// approval that was given for the old name.
func (d *Describer) Effect(verb, id string, keyFields []*model.Field) tool.Effect {
	if i := slices.IndexFunc(d.changes, func(c record.Change) bool { return subject(c)[model.ID] == id }); i > 0 {
		d.changes = slices.Concat(d.changes[i:i+1], d.changes[:i], d.changes[i+1:])
	}
	r := d.Record(d.own, id)
	summary := strings.TrimSpace(verb + " " + d.own.Noun() + " " + d.name(d.own, r))
	if whom := d.relatedParty(d.own, r, maxHops); whom != "" {
		summary += " for " + whom
	}
	effect := d.listChanges(summary, keyFields)
	effect.Witness = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", d.names)))
	return effect
}

// Undo is the effect of taking back the command.
func (d *Describer) Undo(command string) tool.Effect {
	m := d.own
	d.undoing = true
	clear(d.created)
	own := slices.DeleteFunc(slices.Clone(d.changes), func(c record.Change) bool { return c.Model != m })
	what := fmt.Sprintf("%d %s records", len(own), m.Noun())
	if len(own) == 1 {
		what = strings.TrimSpace(m.Noun() + " " + d.name(m, subject(own[0])))
	}
	return d.listChanges(fmt.Sprintf("Undo “%s” of %s", model.Words(command), what), nil)
}

// KeyFields are the fields by which an approver knows a record that an action
// moves: its name, its short required fields and its totals.
func KeyFields(m *model.Model) []*model.Field {
	return slices.DeleteFunc(slices.Clone(m.Fields), func(f *model.Field) bool {
		return f != m.Display && f.Kind != model.Money && (f.Kind == model.Longtext || !f.Required)
	})
}

// Err is the first failure to read a record. With one, no description is valid.
func (d *Describer) Err() error { return d.err }

// Count is how many records the write changes.
func (d *Describer) Count() int { return len(d.changes) }

// Record gives a record as it was before the write, or as the write creates it.
func (d *Describer) Record(m *model.Model, id string) model.Record {
	if d.records[id] == nil && d.err == nil {
		var row record.Row
		row, d.err = d.get(m, id)
		d.records[id] = row.Values
	}
	return d.records[id]
}

// name is the record's display value on one short line, or empty.
func (d *Describer) name(m *model.Model, r model.Record) string {
	f := m.Display
	if f == nil || rights.Restricted(f) || f.Kind == model.Ref || f.Kind == model.Sequence && d.created[r[model.ID]] {
		return ""
	}
	name := f.Show(r[f.Name])
	if id, ok := r[model.ID].(string); ok && !d.created[id] {
		d.names[id] = name
	}
	return model.Truncate(strings.Join(strings.Fields(name), " "), model.ShownName)
}

func (d *Describer) title(m *model.Model, r model.Record) string {
	return strings.TrimSpace(m.Label() + " " + d.name(m, r))
}

// relatedParty names the nearest person or firm that the record refers to.
func (d *Describer) relatedParty(m *model.Model, r model.Record, hops int) string {
	var further string
	for _, f := range m.Fields {
		id, isSet := r[f.Name].(string)
		if f.Kind != model.Ref || !isSet || rights.Restricted(f) {
			continue
		}
		if f.To.Display != nil && f.To.Display.Personal {
			return d.name(f.To, d.Record(f.To, id))
		}
		if further == "" && hops > 1 {
			further = d.relatedParty(f.To, d.Record(f.To, id), hops-1)
		}
	}
	return further
}

// Show spells a value as people write it, and a ref by its record's name.
func (d *Describer) Show(f *model.Field, v any) string {
	id, isSet := v.(string)
	if f.Kind != model.Ref || !isSet {
		return f.Show(v)
	}
	switch name := d.name(f.To, d.Record(f.To, id)); {
	case name != "":
		return name
	case d.created[id]:
		return "the new " + f.To.Noun()
	default: // as the Records pages name it
		return f.To.Label() + " " + id[max(len(id)-6, 0):]
	}
}
