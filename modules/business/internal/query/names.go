package query

import (
	"context"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// namesAtOnce is small, as SQLite takes quadratic time to prepare many parameters.
const namesAtOnce = 1000

// Names gives the value of m's Display field by the id of each record.
func Names(ctx context.Context, r Reader, m *model.Model, ids []any) (map[any]any, error) {
	names := make(map[any]any, len(ids))
	for some := range slices.Chunk(ids, namesAtOnce) {
		s := &statement{reader: r, model: m}
		sql := "SELECT t0.id, " + s.column(Path{m.Display}) + s.from() + " WHERE t0.id IN (" + s.bind(some...) + ") AND " + published("t0")
		err := s.run(ctx, sql, 2, func(cells []any) error {
			names[cells[0]] = m.Display.FromColumn(cells[1])
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}
