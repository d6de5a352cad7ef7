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
	// An erase goes on to records that it finds by a search.
	if d.Erased {
		if err := w.needTurn(); err != nil {
			return err
		}
	}
	if parent := d.Model.Parent; parent != nil {
		if _, err := w.load(ctx, parent.To, d.OwnerID()); err != nil {
			return err
		}
	}
	if d.After != nil {
		d.LinesAfter = d.lines
	}
	maps.Copy(w.taken, d.claims)
	written := append([]*draft{d}, d.edits...)
	logged := len(w.log)
	for _, each := range written {
		if err := meterOf(ctx).wrote(each.Change); err != nil {
			return err
		}
		w.log, w.records[each.key()] = append(w.log, each.Change), each.After
	}
	if d.Model.Lines != nil {
		w.lines[d.key()] = d.lines
	}
	if !w.deferred {
		if err := w.flush(ctx, w.log[logged:]); err != nil {
			return err
		}
	}
	if d.rearranged {
		if err := w.storePositions(ctx, d.Model.Lines, d.lines); err != nil {
			return err
		}
	}
	if err := w.refreshParent(ctx, d.Change); err != nil {
		return err
	}
	for _, each := range written {
		if each.Before == nil {
			if err := w.runEffects(ctx, each, each.Model.OnCreate.Effects); err != nil {
				return err
			}
		}
	}
	return nil
}

// flush stores changes, one for each record, and the numbers that they took.
// Inserts come last, so that they can take the unique values that were freed.
func (w *Writer) flush(ctx context.Context, changes []Change) error {
	if err := w.holdChanges(ctx, changes); err != nil {
		return err
	}
	var models []*model.Model
	created := map[*model.Model][]model.Record{}
	// Backwards, lines go before their record.
	for _, c := range slices.Backward(changes) {
		if c.After == nil {
			if _, err := w.tx.Exec(ctx, `DELETE FROM `+c.Model.Table()+` WHERE id = $1`, idOf(c.Before)); err != nil {
				return err
			}
		}
	}
	for _, c := range changes {
		if c.Before == nil {
			if created[c.Model] == nil {
				models = append(models, c.Model)
			}
			created[c.Model] = append(created[c.Model], c.After)
		} else if c.After != nil {
			if err := w.rewrite(ctx, c); err != nil {
				return err
			}
		}
	}
	for _, m := range models {
		if err := w.insert(ctx, m, created[m]); err != nil {
			return err
		}
	}
	w.storeCounters()
	return nil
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
		if err := w.send(ctx, `INSERT INTO `+m.Table()+` (`+strings.Join(columns, ",")+`) VALUES (`+strings.Join(rows, "),(")+`)`, args...); err != nil {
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
	return w.send(ctx, query, args...)
}

// send lets an insert or an update travel with the next statement, if row locks have settled
// that it fits. A new number may still repeat one that an earlier format gave out.
func (w *Writer) send(ctx context.Context, query string, args ...any) error {
	if w.rows != nil && len(w.counters) == 0 {
		w.tx.Queue(query, args...)
		return nil
	}
	_, err := w.tx.Exec(ctx, query, args...)
	return err
}
