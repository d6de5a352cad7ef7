package record

import (
	"context"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// EraseDeleted counts a deleted record among the Changes, as erased. last has its
// system fields, with the version of its deletion.
func (w *Writer) EraseDeleted(m *model.Model, last model.Record) {
	w.log = append(w.log, Change{Model: m, Before: last, Erased: true})
}

// Erase writes records that are no lines as erased, and returns the ids of those that don't
// exist. sets has what to assign, by the id of a record or of a line, and may have nothing.
// It passes Frozen and the asserts, as no rule of a record outweighs an erase.
//
// It follows a write that erased, and relies on that write's locks.
func (w *Writer) Erase(ctx context.Context, m *model.Model, ids []string, sets map[string][]model.Assignment) (gone []string, err error) {
	for some := range slices.Chunk(ids, batchParams) {
		w.forget()
		if err := w.fetchRecords(ctx, m, asArguments(some)); err != nil {
			return nil, err
		}
		for _, id := range some {
			if err := w.erase(ctx, m, id, sets); IsMissing(err) {
				gone = append(gone, id)
			} else if err != nil {
				return nil, err
			}
		}
	}
	return gone, nil
}

func asArguments(texts []string) []any {
	all := make([]any, len(texts))
	for i, text := range texts {
		all[i] = text
	}
	return all
}

func (w *Writer) erase(ctx context.Context, m *model.Model, id string, sets map[string][]model.Assignment) error {
	row, err := w.load(ctx, m, id)
	if err != nil {
		return err
	}
	d := w.draft(ctx, m, row, &validation{})
	d.Erased, d.lines = true, slices.Clone(row.Lines)
	var changed []*model.Field
	for i, before := range row.Lines {
		if set := sets[idOf(before)]; set != nil {
			line := w.draft(ctx, m.Lines, Row{Values: before}, d.validation)
			changed = line.blank(ctx, set, changed)
			d.lines[i], d.edits = line.After, append(d.edits, line)
		}
	}
	if set := sets[id]; set != nil || changed != nil {
		d.blank(ctx, set, changed)
	}
	return inOther(m, w.commit(ctx, d))
}

// blank assigns, and works out again the computed fields that read a changed or a personal
// one. The others stay, as a frozen record's total must not follow today's prices.
// It returns changed with the fields that it wrote.
func (d *draft) blank(ctx context.Context, set []model.Assignment, changed []*model.Field) []*model.Field {
	maps.Copy(d.After, d.evalAll(ctx, set))
	for _, a := range set {
		changed = append(changed, a.Field)
	}
	stale := func(f *model.Field) bool { return f.Personal || slices.Contains(changed, f) }
	for _, f := range d.Model.Fields {
		if f.Computed != nil && slices.ContainsFunc(f.Computed.Reads(), stale) {
			// One that has no answer without the erased values is emptied.
			trial := d.w.evaluator(d.Model, Row{d.After, d.lines})
			d.After[f.Name], changed = trial.eval(ctx, f, f.Computed), append(changed, f)
			d.ok(trial.fault)
		}
	}
	return changed
}

// Latest gives a row that a write returned as later writes have left it.
func (w *Writer) Latest(m *model.Model, row Row) Row {
	for _, c := range slices.Backward(w.log) {
		if c.Model == m && c.ID() == idOf(row.Values) && c.After != nil && row.Values[model.Version] != nil {
			return Row{maps.Clone(c.After), c.LinesAfter}
		}
	}
	return row
}

// Holds tests a condition that reads no lines. It follows a write. r may be an earlier
// version, so a condition can be without an answer, which is a Refusal.
func (w *Writer) Holds(ctx context.Context, m *model.Model, r model.Record, condition *model.Expr) (bool, error) {
	d := w.evaluator(m, Row{Values: r})
	holds, _ := d.test(ctx, condition)
	return holds, d.err()
}

// EachHolding visits the records whose field has one of the values, with only a batch
// in memory. If folded, the values are as model.Fold gives them.
func EachHolding(ctx context.Context, r store.Reader, f *model.Field, folded bool, values []string, visit func(model.Record) error) error {
	column := f.Column()
	if folded {
		column = f.FoldedColumn()
	}
	for some := range slices.Chunk(values, batchParams) {
		var args params
		where := column + ` IN (` + args.add(asArguments(some)...) + `) AND ` + model.Published + ` AND id > ` + args.add("") + ` ORDER BY id LIMIT ` + args.add(batchParams)
		for more := true; more; {
			batch, err := selectRecords(ctx, r, f.Model, where+store.Replan, args...)
			if err != nil {
				return err
			}
			for _, found := range batch {
				if err := visit(found); err != nil {
					return err
				}
				args[len(some)] = idOf(found)
			}
			more = len(batch) == batchParams
		}
	}
	return nil
}
