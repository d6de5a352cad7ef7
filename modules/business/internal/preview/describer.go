// Package preview describes the changes of a write for its approver, and gives
// the witness by which an approval is known to still fit the data.
package preview

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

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
	getEach func(m *model.Model, ids []string) ([]model.Record, error)
	single  func(*model.Model) (model.Record, error)

	// These are by id, which is unique across models.
	byID    map[any]record.Change
	records map[any]model.Record
	created map[any]bool

	// names has those that were shown of records that exist, by id.
	names map[string]string

	// places is below zero for the ids that the command names, and rises in their order.
	places map[string]int

	// listed has a change for each of the Effect's Changes.
	listed []record.Change

	// outsider says that the action was added by a module whose group may not read the model.
	outsider bool

	// undoing says that the records which come are not new, and have their numbers.
	undoing bool

	err error
}

// NewDescriber reads other records in tx, which must be that of the changes. own is
// the model of the command.
func NewDescriber(ctx context.Context, tx *store.Tx, own *model.Model, changes []record.Change) *Describer {
	d := &Describer{
		own: own, changes: changes, records: map[any]model.Record{}, created: map[any]bool{}, names: map[string]string{}, places: map[string]int{},
		byID: map[any]record.Change{}, single: record.ReadEnv(ctx, tx, record.Row{}, time.Time{}).Single,
		getEach: func(m *model.Model, ids []string) ([]model.Record, error) { return record.GetEach(ctx, tx, m, ids) },
		get:     func(m *model.Model, id string) (record.Row, error) { return record.Get(ctx, tx, m, id) },
	}
	for _, c := range changes {
		id := subject(c)[model.ID]
		d.byID[id], d.records[id], d.created[id] = c, subject(c), c.Before == nil
	}
	return d
}

// isForeign reports whether c updates a record that the command's group may be unable
// to read. Of that, a person learns only the name and what the write changes.
func (d *Describer) isForeign(c record.Change) bool {
	return c.Verb() == tool.Updates && (d.outsider || c.Model.ReadGroup != d.own.ReadGroup)
}

func (d *Describer) noteAction(a *model.Action) {
	m := d.own
	d.outsider = a != nil && a.Module != m.Module && !m.Set.Includes(a.Group, m.ReadGroup) && !m.Set.Includes(a.Group, m.WriteGroup)
}

// A Command is a call on records of the Describer's model.
type Command struct {
	// Verb begins the summary.
	Verb string
	IDs  []string

	// Action is nil for a create, an update and a delete. Inputs are those that the call gave it.
	Action *model.Action
	Inputs model.Record
}

// Effect is the effect of the command, whose records it puts first. Its Witness
// covers only the names that it shows: renaming a customer must void an approval
// that was given for the old name.
func (d *Describer) Effect(c Command) tool.Effect {
	d.noteAction(c.Action)
	for i, id := range c.IDs {
		d.places[id] = i - len(c.IDs)
	}
	d.changes = slices.Clone(d.changes)
	slices.SortStableFunc(d.changes, func(a, b record.Change) int { return d.places[a.ID()] - d.places[b.ID()] })

	if len(c.IDs) > 1 {
		d.prefetch()
	}
	summary := c.Verb + " " + Counted(d.own, len(c.IDs))
	if len(c.IDs) == 1 {
		r := d.Record(d.own, c.IDs[0])
		summary = strings.TrimSpace(c.Verb+" "+d.own.Noun()+" "+d.name(d.own, r)) + d.forWhom(d.own, r)
	}
	var shown []*model.Field
	if c.Action != nil {
		shown = d.keyFields()
	}
	effect := d.listChanges(summary, shown)
	d.addOverview(&effect, c)
	effect.Witness = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", d.names)))
	return effect
}

// Counted is a number of records in words, such as "40 invoices".
func Counted(m *model.Model, n int) string { return english.Plural(n, m.Noun(), "") }

// Undo is the effect of taking back the command.
func (d *Describer) Undo(command string) tool.Effect {
	m := d.own
	d.noteAction(m.Action(command))
	d.undoing = true
	clear(d.created)
	own := slices.DeleteFunc(slices.Clone(d.changes), func(c record.Change) bool { return c.Model != m })
	what := fmt.Sprintf("%d %s records", len(own), m.Noun())
	if len(own) == 1 {
		what = strings.TrimSpace(m.Noun() + " " + d.name(m, subject(own[0])))
	}
	return d.listChanges(fmt.Sprintf("Undo “%s” of %s", model.Words(command), what), nil)
}

// keyFields are the fields by which an approver knows a record, also if they stay
// the same: its name, its short required fields and its totals.
func (d *Describer) keyFields() []*model.Field {
	m := d.own
	if d.outsider {
		return nil
	}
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

// prefetch reads at once the records that the changed ones refer to.
func (d *Describer) prefetch() {
	wanted := map[*model.Model][]string{}
	for _, c := range d.changes {
		for _, f := range c.Model.Fields {
			if id, isSet := subject(c)[f.Name].(string); isSet && f.Kind == model.Ref && d.records[id] == nil {
				wanted[f.To] = append(wanted[f.To], id)
			}
		}
	}
	for m, ids := range wanted {
		slices.Sort(ids)
		found, err := d.getEach(m, slices.Compact(ids))
		d.err = cmp.Or(d.err, err)
		for _, r := range found {
			d.records[r[model.ID]] = r
		}
	}
}

// name is the record's display value on one short line, or empty.
func (d *Describer) name(m *model.Model, r model.Record) string {
	f := m.Display
	if f == nil || rights.Restricted(f) || f.Kind == model.Ref || f.Kind == model.Sequence && d.created[r[model.ID]] {
		return ""
	}
	name := d.Before(f, r)
	if id, ok := r[model.ID].(string); ok && !d.created[id] {
		d.names[id] = name
	}
	return model.Truncate(strings.Join(strings.Fields(name), " "), model.ShownName)
}

// title says more of a record that is one of several, which may have no names yet.
func (d *Describer) title(m *model.Model, r model.Record) string {
	if id := r[model.ID].(string); len(d.places) > 1 && d.places[id] < 0 {
		return m.Label() + " " + cmp.Or(d.name(m, r), shortID(id)) + d.forWhom(m, r)
	}
	return strings.TrimSpace(m.Label() + " " + d.name(m, r))
}

// shortID stands for a missing name, as on the Records pages.
func shortID(id string) string { return id[max(len(id)-6, 0):] }

func (d *Describer) forWhom(m *model.Model, r model.Record) string {
	if d.outsider && m == d.own {
		return ""
	}
	if whom := d.relatedParty(m, r, maxHops); whom != "" {
		return " for " + whom
	}
	return ""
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

// refName names the record that a ref points to.
func (d *Describer) refName(f *model.Field, id string) string {
	switch name := d.name(f.To, d.Record(f.To, id)); {
	case name != "":
		return name
	case d.created[id]:
		return "the new " + f.To.Noun()
	default:
		return f.To.Label() + " " + shortID(id)
	}
}
