package query

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
)

// A statement gathers the joins and arguments that the parts of one SELECT need.
type statement struct {
	reader Reader
	model  *model.Model

	// joins has the refs that lead to the tables t1, t2 and so on. The model's own is t0.
	joins []Path
	args  []any

	// locale is read only by the queries that need it.
	locale *model.Locale
}

func (s *statement) readLocale(ctx context.Context) (model.Locale, error) {
	if s.locale == nil {
		locale, err := record.ReadLocale(ctx, s.reader, s.model)
		if err != nil {
			return locale, err
		}
		s.locale = &locale
	}
	return *s.locale, nil
}

// bind returns the placeholders of the values, with commas between them.
func (s *statement) bind(values ...any) string {
	marks := make([]string, len(values))
	for i, v := range values {
		s.args = append(s.args, v)
		marks[i] = "$" + strconv.Itoa(len(s.args))
	}
	return strings.Join(marks, ",")
}

// table is the alias of the table that refs lead to, which it joins if need be.
func (s *statement) table(refs Path) string {
	if len(refs) == 0 {
		return "t0"
	}
	i := slices.IndexFunc(s.joins, func(joined Path) bool { return slices.Equal(joined, refs) })
	if i < 0 {
		s.table(refs.Refs())
		i, s.joins = len(s.joins), append(s.joins, refs)
	}
	return "t" + strconv.Itoa(i+1)
}

func (s *statement) column(p Path) string { return s.table(p.Refs()) + "." + p.Field().Column() }

// foldedColumn falls back on lower, which changes only ASCII on both stores.
func (s *statement) foldedColumn(p Path) string {
	if f := p.Field(); f.Folded() && !slices.Contains(f.Model.System, f) {
		return s.table(p.Refs()) + "." + f.FoldedColumn()
	}
	return "lower(" + s.column(p) + ")"
}

// from must be called after every part that names a column.
func (s *statement) from() string {
	parts := []string{" FROM " + s.model.Table() + " AS t0"}
	for _, refs := range s.joins {
		t := s.table(refs)
		parts = append(parts, refs.Field().To.Table()+" AS "+t+" ON "+t+".id = "+s.column(refs)+" AND "+published(t))
	}
	return strings.Join(parts, " LEFT JOIN ")
}

// published is model.Published for one table among several.
func published(table string) string {
	return strings.ReplaceAll(model.Published, model.StageColumn, table+"."+model.StageColumn)
}

// page spells its numbers out, as Postgres plans badly for an unknown limit.
func page(limit, offset int) string {
	if limit == 0 {
		limit = math.MaxInt32
	}
	return " LIMIT " + strconv.Itoa(limit) + " OFFSET " + strconv.Itoa(offset)
}

// run calls each with the cells of every row. They are overwritten by the next row.
func (s *statement) run(ctx context.Context, sql string, columns int, each func(cells []any) error) error {
	cells, targets := make([]any, columns), make([]any, columns)
	for i := range cells {
		targets[i] = &cells[i]
	}
	return s.reader.Query(ctx, sql+store.Replan, s.args, func(row store.Row) error {
		if err := row.Scan(targets...); err != nil {
			return err
		}
		return each(cells)
	})
}
