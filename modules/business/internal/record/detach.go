package record

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// Detach empties the refs by which some records and their lines point to one another,
// so that Delete takes them in any order, also if they form a ring. The caller must delete
// them all or roll back. Changes then has each as it was before Detach.
// A record that Delete would refuse as missing or frozen is left as it is.
func (w *Writer) Detach(ctx context.Context, m *model.Model, ids []string) error {
	within := func(f *model.Field) bool { return f != f.Model.Parent && (f.Model == m || f.Model == m.Lines) }
	if !slices.ContainsFunc(m.ReferencedBy, within) && (m.Lines == nil || !slices.ContainsFunc(m.Lines.ReferencedBy, within)) {
		return nil
	}
	return w.atomically(ctx, m, func() error {
		var rows []Row
		going := map[any]bool{}
		for _, id := range ids {
			row, err := w.loadEditable(ctx, m, id)
			if _, refused := errors.AsType[*Refusal](err); refused {
				continue
			} else if err != nil {
				return err
			}
			rows, going[id] = append(rows, row), true
			for _, line := range row.Lines {
				going[idOf(line)] = true
			}
		}
		for _, row := range rows {
			if err := w.detach(ctx, m, row, going); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *Writer) detach(ctx context.Context, m *model.Model, row Row, going map[any]bool) error {
	changes := []Change{unlink(m, row.Values, going)}
	for _, line := range row.Lines {
		changes = append(changes, unlink(m.Lines, line, going))
	}
	differing := slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return !c.Differs() })
	if len(differing) == 0 {
		return nil
	}
	stage, err := StageOf(ctx, w.tx, m, idOf(row.Values))
	if err != nil {
		return err
	}
	changes[0].LinesBefore, changes[0].Stage = row.Lines, stage
	w.log = append(w.log, changes...)
	return w.flush(ctx, differing)
}

// unlink is the change that empties a record's refs to some ids, but for a line's to its record.
func unlink(m *model.Model, r model.Record, ids map[any]bool) Change {
	c := Change{Model: m, Before: r, After: maps.Clone(r)}
	for _, f := range m.Fields {
		if f.Kind == model.Ref && f != m.Parent && ids[r[f.Name]] {
			c.After[f.Name] = nil
		}
	}
	return c
}

// linkAfterwards takes out of creates their refs to one another, which no order of
// inserts may satisfy. It gives the updates that set them.
func linkAfterwards(creates []Change) (updates []Change) {
	coming := map[any]bool{}
	for _, c := range creates {
		coming[c.ID()] = true
	}
	for i, c := range creates {
		if bare := unlink(c.Model, c.After, coming); bare.Differs() {
			creates[i].After = bare.After
			updates = append(updates, Change{Model: c.Model, Before: bare.After, After: c.After})
		}
	}
	return updates
}
