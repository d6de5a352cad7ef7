package record

import (
	"context"
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// Delete removes a record and its lines, unless it is frozen or referred to.
func (w *Writer) Delete(ctx context.Context, m *model.Model, id string) error {
	return w.atomically(ctx, m, func() error {
		row, err := w.loadEditable(ctx, m, id)
		if err != nil {
			return err
		}
		d := w.evaluator(m, row)
		d.checkUnreferenced(ctx, m, []model.Record{row.Values})
		d.dropLinesNotIn(ctx, nil)
		d.Before, d.After, d.LinesBefore = row.Values, nil, row.Lines
		d.Stage, err = StageOf(ctx, w.tx, m, id)
		d.ok(err)
		return w.commit(ctx, d)
	})
}

// checkUnreferenced counts hidden records too, as the foreign keys do.
func (d *draft) checkUnreferenced(ctx context.Context, m *model.Model, going []model.Record) {
	if len(going) == 0 {
		return
	}
	ids := make([]any, len(going))
	for i, r := range going {
		ids[i] = idOf(r)
	}
	// Alone, so that nothing comes to refer to them after the count.
	d.ok(d.w.holdRecords(ctx, m, ids, true))
	var args params
	among := ` IN (` + args.add(ids...) + `)`
	for _, f := range m.ReferencedBy {
		if f == f.Model.Parent || d.fault != nil {
			continue
		}
		query := `SELECT COUNT(*) FROM ` + f.Model.Table() + ` WHERE ` + f.Column() + among
		if f.Model == m {
			query += ` AND id NOT` + among
		}
		var n int64
		if !d.ok(d.w.tx.QueryRow(ctx, query, args...).Scan(&n)) || n == 0 {
			continue
		}
		refer, them := "records refer", "them"
		if n == 1 {
			refer, them = "record refers", "that"
		}
		const format = "the %s can't be deleted, as %d %s %s to it by %s: change or delete %s first"
		d.report(tool.Problem{
			Message: fmt.Sprintf(format, m.Name, n, f.Model.Name, refer, "`"+f.Name+"`", them),
			Plain:   fmt.Sprintf(format, m.Noun(), n, f.Model.Noun(), refer, "“"+f.Label()+"”", them),
		})
	}
}
