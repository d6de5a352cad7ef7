package record

import (
	"context"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// Outcome is Changes, with whether each record was and is frozen.
func (w *Writer) Outcome(ctx context.Context) ([]Change, error) {
	changes, checks := w.Changes(), &validation{}
	w.forget()
	for _, c := range changes {
		w.records[c.key()] = c.Before
	}
	for i, c := range changes {
		changes[i].WasFrozen = w.isFrozen(ctx, c.Model, Row{c.Before, c.LinesBefore}, checks)
	}
	for _, c := range changes {
		w.records[c.key()] = c.After
	}
	for i, c := range changes {
		changes[i].IsFrozen = w.isFrozen(ctx, c.Model, Row{c.After, c.LinesAfter}, checks)
	}
	return changes, checks.fault
}

// isFrozen takes a rule that has no answer as false. Only a fault goes to checks.
func (w *Writer) isFrozen(ctx context.Context, m *model.Model, row Row, checks *validation) bool {
	if m.Frozen == nil || row.Values == nil {
		return false
	}
	d := w.evaluator(m, row)
	frozen, _ := d.test(ctx, m.Frozen)
	checks.ok(d.fault)
	return frozen
}

// Froze reports whether a Change of an Outcome froze its record.
func (c Change) Froze() bool { return c.IsFrozen && !c.WasFrozen }

// TookNumber reports whether the record got the next number of a sequence.
func (c Change) TookNumber() bool {
	return slices.ContainsFunc(c.Model.Fields, func(f *model.Field) bool {
		return f.Kind == model.Sequence && c.Before[f.Name] == nil && c.After[f.Name] != nil
	})
}

// Reversals lists the actions that can run on the record as the change leaves it,
// and that move it back to where it was or are destructive, as a cancellation is.
func (w *Writer) Reversals(ctx context.Context, c Change) (actions []*model.Action, err error) {
	for _, a := range c.Model.Actions {
		reverses := a.Destructive
		if f := a.Field; f != nil {
			state, _ := c.After[f.Name].(string)
			reverses = slices.Contains(a.From, state) && a.To != state && (a.Destructive || a.To == c.Before[f.Name])
		}
		if !reverses || a.Erases || c.After == nil {
			continue
		}
		d := w.evaluator(c.Model, Row{c.After, c.LinesAfter})
		if d.assert(ctx, a.Preconditions()); d.fault != nil {
			return nil, d.fault
		} else if !d.failed() {
			actions = append(actions, a)
		}
	}
	return actions, nil
}
