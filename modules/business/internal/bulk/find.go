package bulk

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// A search looks for values in one field, with or without regard to case.
type search struct {
	field *model.Field
	folds bool
}

// A hit is the records that have a value. The id is that of one of them.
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

// canonical makes keys equal that look the same, whichever program spelled their accents and spaces.
func canonical(key any) any {
	if text, ok := key.(string); ok {
		return norm.NFC.String(strings.ReplaceAll(text, "\u00a0", " "))
	}
	return key
}

func spellings(keys map[any]bool) []any {
	all := maps.Clone(keys)
	for key := range keys {
		if text, ok := canonical(key).(string); ok {
			all[text], all[norm.NFD.String(text)] = true, true
		}
	}
	return slices.Collect(maps.Keys(all))
}

// find gives the hits by canonical key, among the published records and those of a stage.
// It takes one query for MaxRows keys, which reads the whole table unless the column is indexed.
func (s search) find(ctx context.Context, r store.Reader, keys map[any]bool, stage int64) (map[any]hit, error) {
	column, hits := s.field.Column(), map[any]hit{}
	if s.folds {
		column = s.field.FoldedColumn()
	}
	for batch := range slices.Chunk(spellings(keys), MaxRows) {
		query := fmt.Sprintf(`SELECT %s, MIN(id), COUNT(*) %s GROUP BY 1`, column, fromWhereIn(s.field.Model, column, len(batch)))
		err := r.Query(ctx, query, append(batch, stage), func(row store.Row) error {
			var key any
			var h hit
			err := row.Scan(&key, &h.id, &h.count)
			key = canonical(s.field.FromColumn(key))
			hits[key] = hit{h.id, h.count + hits[key].count}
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
