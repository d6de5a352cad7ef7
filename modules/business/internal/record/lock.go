package record

import (
	"context"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// Lock waits until no other transaction can change what a write of the models reads or
// changes. Every write calls it. Call it first to decide a write by a read.
//
// Which rows a rule reaches is known only as it runs, so row locks could not
// be taken in one order. The models that it can reach are known beforehand.
// They are locked by name: alone if they may change, and shared if they are
// only referred to. Transactions that each lock once never deadlock.
func (w *Writer) Lock(ctx context.Context, models ...*model.Model) error {
	if w.tx.Dialect() != store.Postgres || !slices.ContainsFunc(models, func(m *model.Model) bool { return !w.locked[m] }) {
		return nil
	}
	locks := lockSet{}
	for _, m := range models {
		locks.change(m)
	}
	names := slices.Sorted(maps.Keys(locks))
	alone := make([]bool, len(names))
	for i, name := range names {
		alone[i] = locks[name]
	}
	_, err := w.tx.Exec(ctx, `SELECT CASE WHEN alone THEN pg_advisory_xact_lock(key) ELSE pg_advisory_xact_lock_shared(key) END
		FROM (SELECT hashtextextended('gatehouse/records/' || name, 0), alone
		      FROM unnest($1::text[], $2::boolean[]) AS model (name, alone)) AS wanted (key, alone)`, names, alone)
	for _, m := range models {
		w.locked[m] = err == nil
	}
	return err
}

// lockSet has the names of models, with true for those that may change.
type lockSet map[string]bool

func (r lockSet) change(m *model.Model) {
	if m == nil || r[m.Name] {
		return
	}
	r.read(m)
	r[m.Name] = true
	for _, other := range m.Set.Models() {
		if other.Single {
			r.read(other)
		}
	}
	r.change(m.Lines)
	if m.Parent != nil {
		r.change(m.Parent.To)
	}
	effects := slices.Clone(m.OnCreate.Effects)
	for _, a := range m.Actions {
		effects = append(effects, a.Effects...)
		for _, f := range a.InputFields() {
			if f.Kind == model.Ref {
				r.read(f.To)
			}
		}
	}
	for _, e := range effects {
		r.change(e.Target)
	}
	for _, rule := range m.Following() {
		if r.read(rule.Model); rule.Erases() {
			r.change(rule.Model)
		}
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
