package record

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// commit stores a draft that has no problems, and runs what follows from it.
func (w *Writer) commit(ctx context.Context, d *draft) error {
	if err := d.err(); err != nil {
		return err
	}
	maps.Copy(w.taken, d.claims)
	if err := w.persist(ctx, d.Model, []*draft{d}); err != nil {
		return err
	}
	if err := w.refreshParent(ctx, d.Model, d.After); err != nil {
		return err
	}
	for _, written := range append([]*draft{d}, d.edits...) {
		if written.Before == nil {
			if err := w.runEffects(ctx, written, written.Model.OnCreate.Effects); err != nil {
				return err
			}
		}
	}
	return nil
}

// persist writes drafts of m with their lines, and the numbers that they took.
func (w *Writer) persist(ctx context.Context, m *model.Model, drafts []*draft) error {
	var created []model.Record
	var gone []any
	var lines []*draft
	for _, d := range drafts {
		w.log, w.records[d.key()] = append(w.log, d.Change), d.After
		lines = append(lines, d.edits...)
		if d.Before == nil {
			created = append(created, d.After)
		} else if d.After == nil {
			gone = append(gone, idOf(d.Before))
		}
	}
	// In this order, a unique value is freed before it is taken.
	if err := w.remove(ctx, m, gone); err != nil {
		return err
	}
	for _, d := range drafts {
		if d.Before != nil && d.After != nil {
			if err := w.rewrite(ctx, d.Change); err != nil {
				return err
			}
		}
	}
	if err := w.insert(ctx, m, created); err != nil {
		return err
	}
	if len(lines) > 0 {
		return w.persist(ctx, m.Lines, lines)
	}
	return w.storeCounters(ctx)
}

func (w *Writer) insert(ctx context.Context, m *model.Model, records []model.Record) error {
	fields, columns := allFields(m), []string{model.StageColumn}
	folded := make([]bool, len(fields))
	for i, f := range fields {
		columns = append(columns, f.Column())
		if folded[i] = i >= len(m.System) && f.Folded(); folded[i] {
			columns = append(columns, f.FoldedColumn())
		}
	}
	var stage any
	if w.stage != 0 {
		stage = w.stage
	}
	values := make([]any, 0, len(columns))
	for batch := range slices.Chunk(records, max(1, batchParams/len(columns))) {
		args, rows := make(params, 0, len(batch)*len(columns)), make([]string, len(batch))
		for i, r := range batch {
			values = append(values[:0], stage)
			for j, f := range fields {
				if values = append(values, r[f.Name]); folded[j] {
					values = append(values, fold(r[f.Name]))
				}
			}
			rows[i] = args.add(values...)
		}
		if _, err := w.tx.Exec(ctx, `INSERT INTO `+m.Table()+` (`+strings.Join(columns, ",")+`) VALUES (`+strings.Join(rows, "),(")+`)`, args...); err != nil {
			return err
		}
	}
	return nil
}

// rewrite sets the columns that differ. The version always does.
func (w *Writer) rewrite(ctx context.Context, c Change) error {
	var args params
	var set []string
	for _, f := range allFields(c.Model) {
		v := c.After[f.Name]
		if v == c.Before[f.Name] {
			continue
		}
		if set = append(set, f.Column()+" = "+args.add(v)); f.Folded() {
			set = append(set, f.FoldedColumn()+" = "+args.add(fold(v)))
		}
	}
	query := `UPDATE ` + c.Model.Table() + ` SET ` + strings.Join(set, ", ") + ` WHERE id = ` + args.add(idOf(c.After))
	_, err := w.tx.Exec(ctx, query, args...)
	return err
}

func (w *Writer) remove(ctx context.Context, m *model.Model, ids []any) error {
	if len(ids) == 0 {
		return nil
	}
	var args params
	query := `DELETE FROM ` + m.Table() + ` WHERE id IN (` + args.add(ids...) + `)`
	_, err := w.tx.Exec(ctx, query, args...)
	return err
}
