package record

import (
	"context"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// Lock takes the turn of the models: it waits until no other transaction can change what
// a write of them reads or changes. Every write but WriteOne's calls it. Call it first
// to decide a write by a search, as an import does for duplicates.
//
// The models that a write can reach are known beforehand. They are locked by name: alone
// if they may change, and shared if they are only referred to. Transactions that each
// lock once never deadlock.
func (w *Writer) Lock(ctx context.Context, models ...*model.Model) error {
	if err := w.needTurn(); err != nil {
		return err
	}
	if w.tx.Dialect() != store.Postgres || !slices.ContainsFunc(models, func(m *model.Model) bool { return !w.locked[m] }) {
		return nil
	}
	locks := lockSet{}
	for _, m := range models {
		locks.change(m)
	}
	_, err := w.tx.Exec(ctx, lockModels, locks.arguments()...)
	for _, m := range models {
		w.locked[m] = err == nil
	}
	return err
}

// lockSet has the names of models, with true for those that may change.
type lockSet map[string]bool

// sharedTurn keeps a write of one record of m apart from upgrades, and from each turn that may
// change what it reads or read what it changes. It holds up no other write of one record.
func sharedTurn(m *model.Model) lockSet {
	reached := lockSet{}
	reached.change(m)
	shared := lockSet{}
	for _, other := range m.Set.Models() {
		reads := lockSet{}
		reads.readFor(other)
		_, meets := reached[other.Name]
		for name := range reads {
			meets = meets || reached[name]
		}
		if meets {
			shared[other.Name] = false
		}
	}
	return shared
}

// lockModels takes the arguments of a lockSet.
const lockModels = `SELECT CASE WHEN alone THEN pg_advisory_xact_lock(key) ELSE pg_advisory_xact_lock_shared(key) END
	FROM (SELECT hashtextextended('gatehouse/records/' || name, 0), alone
	      FROM unnest($1::text[], $2::boolean[]) AS model (name, alone)) AS wanted (key, alone)`

func (r lockSet) arguments() []any {
	names := slices.Sorted(maps.Keys(r))
	alone := make([]bool, len(names))
	for i, name := range names {
		alone[i] = r[name]
	}
	return []any{names, alone}
}

func (r lockSet) change(m *model.Model) {
	if m == nil || r[m.Name] {
		return
	}
	r.readFor(m)
	r[m.Name] = true
	r.change(m.Lines)
	if m.Parent != nil {
		r.change(m.Parent.To)
	}
	effects := slices.Clone(m.OnCreate.Effects)
	for _, a := range m.Actions {
		effects = append(effects, a.Effects...)
	}
	for _, e := range effects {
		r.change(e.Target)
	}
	for _, rule := range m.Following() {
		if rule.Erases() {
			r.change(rule.Model)
		}
	}
}

// readFor adds what a change of m's own records may read.
func (r lockSet) readFor(m *model.Model) {
	r.read(m)
	for _, module := range m.Set.Modules {
		for _, other := range module.Models {
			if other.Single {
				r.read(other)
			}
		}
	}
	for _, a := range m.Actions {
		for _, f := range a.InputFields() {
			if f.Kind == model.Ref {
				r.read(f.To)
			}
		}
	}
	for _, rule := range m.Following() {
		r.read(rule.Model)
	}
}

func (r lockSet) read(m *model.Model) {
	if _, seen := r[m.Name]; seen {
		return
	}
	r[m.Name] = false
	for _, f := range m.Fields {
		if f.Kind == model.Ref {
			r.read(f.To)
		}
	}
}
