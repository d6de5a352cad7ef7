// Package erasure takes an erase from its records on to others, by the [[erasure]] rules
// of the modules. It runs in the transaction of the write that erased, before the history
// is told of that write: what records once were is part of what it looks for.
package erasure

import (
	"cmp"
	"context"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/history"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/schema"
	"github.com/gatehouse/gatehouse/store"
)

// Fate is what an erase does to a record that it reaches.
type Fate int

// The fates, in the order that people are told of them.
const (
	// Named is a record that the write itself erased.
	Named Fate = iota + 1

	// Emptied is linked to an erased record. Detached was, and has had no other link since.
	// Both lose fields and their history.
	Emptied
	Detached

	// Moved was linked, and is another's now. It and Deleted lose only their history.
	Moved
	Deleted

	// Kept stays for its rule's reason.
	Kept

	// The others refer to an erased record, and no rule says what to do with them.
	Unruled
	UnruledDeleted
	Uninstalled
)

// Erases reports whether the record loses its history.
func (f Fate) Erases() bool { return f < Kept }

// A Finding is one record that an erase reaches. A record that is kept for one reason and
// partly erased for another has one for each.
type Finding struct {
	Model *model.Model
	ID    string
	Fate  Fate

	// Rule found the record, unless it is Named. Where no module has one, it has only Links.
	Rule *model.Erasure

	// Fields are those that it loses. Remaining are its personal, withheld and uninstalled
	// ones that still have a value then.
	Fields, Remaining []*model.Field

	ownerID string
	set     []model.Assignment

	// last is the record as it is, or as it last had its link if it is deleted.
	last model.Record

	// followed says that the search has gone on from it, or will.
	followed bool
}

// Follow erases what follows from the Changes of w. Its findings are in a stable order,
// and there are none if the write erased nothing. Call it once for a write.
func Follow(ctx context.Context, tx *store.Tx, log history.Log, w *record.Writer) ([]*Finding, error) {
	s := newSearch(tx, log, w)
	for _, c := range w.Changes() {
		if c.Erased {
			s.start(c)
		}
	}
	if len(s.next) == 0 {
		return nil, nil
	}
	var err error
	if s.keptRefs, err = schema.KeptRefs(ctx, tx, log.Set); err != nil {
		return nil, err
	}
	if err := s.run(ctx); err != nil {
		return nil, err
	}
	found := s.findings()
	slices.SortStableFunc(found, func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(a.Fate, b.Fate), cmp.Compare(a.Model.Name, b.Model.Name), cmp.Compare(a.ID, b.ID))
	})
	if err := s.write(ctx, found); err != nil {
		return nil, err
	}
	noteFields(found, s.named, w.Changes())
	return found, nil
}

// write erases each record once, together with its lines.
func (s *search) write(ctx context.Context, found []*Finding) error {
	owners, sets := map[*model.Model][]string{}, map[string][]model.Assignment{}
	for _, f := range found {
		if m := f.Model.Owner(); f.Fate.Erases() && (f.Fate != Named || f.set != nil) {
			owners[m], sets[f.ID] = append(owners[m], f.ownerID), f.set
		}
	}
	for _, m := range s.log.Set.Models() {
		gone, err := s.w.Erase(ctx, m, slices.Compact(slices.Sorted(slices.Values(owners[m]))), sets)
		for _, id := range gone {
			if err == nil {
				_, err = Remains(ctx, s.tx, s.log, s.w, m, id)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Remains erases what the history has of a deleted record, and reports whether it has any.
func Remains(ctx context.Context, tx *store.Tx, log history.Log, w *record.Writer, m *model.Model, id string) (found bool, err error) {
	last, err := log.Last(ctx, tx, m, id)
	if err != nil || last.Verb != tool.Deletes || len(last.Changes) == 0 {
		return false, err
	}
	was := last.Changes[0].Before
	named := model.Record{model.ID: id, model.CreatedAt: was[model.CreatedAt], model.Version: last.Version}
	if f := m.Display; f != nil && f.Kind != model.Ref {
		named[f.Name] = was[f.Name]
	}
	w.EraseDeleted(m, named)
	return true, nil
}

// noteFields fills in Fields and Remaining. named has the write's own changes, and
// changes has them with all that followed.
func noteFields(found []*Finding, named map[string]record.Change, changes []record.Change) {
	after := map[string]model.Record{}
	for _, c := range changes {
		after[c.ID()] = c.After
	}
	for _, f := range found {
		own, now := named[f.ID], after[f.ID]
		if f.Fate > Detached || now == nil {
			continue
		}
		for _, field := range f.Model.Stored() {
			assigned := slices.ContainsFunc(f.set, func(a model.Assignment) bool { return a.Field == field })
			switch {
			case field.Computed != nil:
			case assigned, own.Before[field.Name] != own.After[field.Name]:
				f.Fields = append(f.Fields, field)
			case remains(field, now):
				f.Remaining = append(f.Remaining, field)
			}
		}
	}
}

// remains reports whether r has a value in a field that is personal, withheld or uninstalled.
func remains(f *model.Field, r model.Record) bool {
	return (f.Personal || f.Class.Withheld()) && f.Computed == nil && !f.IsBlank(r)
}
