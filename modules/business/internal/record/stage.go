package record

import (
	"context"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// CanStage reports whether deleting new records of m undoes their creation: it
// takes no number, and changes no other record.
func CanStage(m *model.Model) bool {
	leavesTrace := func(m *model.Model) bool {
		return m != nil && (len(m.OnCreate.Effects) > 0 || slices.ContainsFunc(m.Fields, (*model.Field).NumberedAtCreate))
	}
	return m.Parent == nil && !leavesTrace(m) && !leavesTrace(m.Lines)
}

// StageOf is the stage of the import that made a record, or 0.
func StageOf(ctx context.Context, r store.Reader, m *model.Model, id string) (stage int64, err error) {
	err = r.QueryRow(ctx, `SELECT COALESCE(MAX(`+model.StageColumn+`), 0) FROM `+m.Table()+` WHERE id = $1`, id).Scan(&stage)
	return stage, err
}

// DropStage deletes up to limit records of an unpublished stage, with their
// lines. The newest go first, as only they can refer to the others.
func DropStage(ctx context.Context, tx *store.Tx, m *model.Model, stage int64, limit int) (deleted int64, err error) {
	if err := NewWriter(tx, time.Time{}).Lock(ctx, m); err != nil {
		return 0, err
	}
	newest := ` IN (SELECT id FROM ` + m.Table() + ` WHERE ` + model.StageColumn + ` = $1 ORDER BY id DESC LIMIT $2)`
	if m.Lines != nil {
		if _, err := tx.Exec(ctx, `DELETE FROM `+m.Lines.Table()+` WHERE `+m.Lines.Parent.Column()+newest, stage, limit); err != nil {
			return 0, err
		}
	}
	return tx.Exec(ctx, `DELETE FROM `+m.Table()+` WHERE id`+newest, stage, limit)
}
