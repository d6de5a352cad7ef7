package query

import (
	"context"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// List reads the records that match, without their lines.
func List(ctx context.Context, r Reader, m *model.Model, q Query) (_ []model.Record, err error) {
	if err := q.Check(); err != nil {
		return nil, err
	}
	if q.inOrder, err = q.tooManyToSort(ctx, r); err != nil {
		return nil, err
	}
	s := &statement{reader: r, model: m}
	where, err := s.where(ctx, q)
	if err != nil {
		return nil, err
	}
	fields := slices.Concat(m.System, m.Stored())
	columns := make([]string, len(fields))
	for i, f := range fields {
		columns[i] = s.column(Path{f})
	}
	order := s.orderBy(q)
	found := []model.Record{}
	err = s.run(ctx, "SELECT "+strings.Join(columns, ",")+s.from()+where+order+page(q.Limit, q.Offset), len(fields), func(cells []any) error {
		values := make(model.Record, len(fields))
		for i, f := range fields {
			values[f.Name] = f.FromColumn(cells[i])
		}
		found = append(found, values)
		return nil
	})
	return found, err
}

// Count counts the records that match, whatever the Limit and Offset.
func Count(ctx context.Context, r Reader, m *model.Model, q Query) (n int64, err error) {
	s := &statement{reader: r, model: m}
	where, err := s.where(ctx, q)
	if err != nil {
		return 0, err
	}
	err = r.QueryRow(ctx, "SELECT COUNT(*)"+s.from()+where+store.Replan, s.args...).Scan(&n)
	return n, err
}

// tooManyToSort reports whether a page of the records in some state is found
// sooner along the index of its order. SQLite can't tell a common state from a rare one.
func (q Query) tooManyToSort(ctx context.Context, r Reader) (many bool, err error) {
	if q.Limit == 0 || len(q.Filters) == 0 {
		return false, nil
	}
	state := q.Filters[0]
	if state.Op != Eq || state.Path.Field().Kind != model.Select || !q.hasIndexApartFrom(state.Path) {
		return false, nil
	}
	state.Path = Path{state.Path.Field()}
	s := &statement{model: state.Path.Field().Model}
	sql := "SELECT COUNT(*) > 20000 FROM (SELECT 1" + s.from() + " WHERE " + s.condition(state) + " LIMIT 20001) AS some_rows"
	err = r.QueryRow(ctx, sql+store.Replan, s.args...).Scan(&many)
	return many, err
}

// hasIndexApartFrom reports whether an index has the query's order, and that of
// state doesn't. The index of one of the model's own selects has the order of ids.
func (q Query) hasIndexApartFrom(state Path) bool {
	if len(q.Order) != 1 {
		return len(q.Order) == 0 && len(state) > 1
	}
	by := q.Order[0]
	f := by.Path.Field()
	if slices.Equal(by.Path, state) || len(by.Path) > 1 {
		return false
	}
	return f.Sorted() && (!by.Desc || f.Required) || len(state) > 1 && (f.Name == model.ID || f.Name == model.CreatedAt)
}

func (s *statement) orderBy(q Query) string {
	byID := Order{Path: Path{s.model.Field(model.ID)}}
	if len(q.Order) > 0 {
		byID.Desc = q.Order[len(q.Order)-1].Desc
	} else if p := q.prefixed(); p != nil {
		// In the order of the index, a page costs the same however many match.
		return " ORDER BY " + s.foldedColumn(p) + ", " + s.column(byID.Path)
	}
	var terms []string
	order := append(slices.Clip(q.Order), byID)
	for i, o := range order {
		if !slices.ContainsFunc(order[:i], func(earlier Order) bool { return slices.Equal(earlier.Path, o.Path) }) {
			terms = append(terms, s.column(o.Path)+o.direction())
		}
	}
	return " ORDER BY " + strings.Join(terms, ", ")
}

func (o Order) direction() (clause string) {
	if o.Desc {
		clause = " DESC"
	}
	// NULLS LAST keeps Postgres from reading an index backwards, so it is left
	// out where it can't matter.
	if f := o.Path.Field(); len(o.Path) > 1 || !f.Required && !slices.Contains(f.Model.System, f) {
		clause += " NULLS LAST"
	}
	return clause
}
