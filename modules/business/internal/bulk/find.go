package bulk

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// A search looks for values in one field, with or without regard to case.
type search struct {
	field *model.Field
	folds bool
}

// A hit is the records that have a value. The id is that of the first.
type hit struct {
	id    string
	count int64
}

func (s search) key(v any) any {
	if text, ok := v.(string); ok && s.folds {
		return model.Fold(text)
	}
	return v
}

// find gives the hits by key, among the published records and those of a stage.
// It takes one query for MaxRows keys, which reads the whole table unless the column is indexed.
func (s search) find(ctx context.Context, r store.Reader, keys map[any]bool, stage int64) (map[any]hit, error) {
	column, hits := s.field.Column(), map[any]hit{}
	if s.folds {
		column = s.field.FoldedColumn()
	}
	for batch := range slices.Chunk(slices.Collect(maps.Keys(keys)), MaxRows) {
		query := fmt.Sprintf(`SELECT %s, MIN(id), COUNT(*) %s GROUP BY 1`, column, fromWhereIn(s.field.Model, column, len(batch)))
		err := r.Query(ctx, query, append(batch, stage), func(row store.Row) error {
			var key any
			var h hit
			err := row.Scan(&key, &h.id, &h.count)
			hits[s.field.FromColumn(key)] = h
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return hits, nil
}

// fromWhereIn takes count values, and then a stage.
func fromWhereIn(m *model.Model, column string, count int) string {
	return fmt.Sprintf(`FROM %s WHERE %s IN %s AND (%s OR %s = $%d)`, m.Table(), column, store.Placeholders(1, count), model.Published, model.StageColumn, count+1)
}
