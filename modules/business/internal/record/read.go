package record

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// An Order sorts by a field. Empty values come last in either direction.
type Order struct {
	Field *model.Field
	Desc  bool
}

// A Query picks records. Ties, and a query with no Order, go by id, which is
// the order of creation: backwards if the last Order is.
type Query struct {
	Filters []Filter

	// Each word of Text must be in one of TextIn, in any case.
	Text   string
	TextIn []*model.Field

	Order []Order

	// A Limit of 0 is none.
	Limit, Offset int

	// inOrder keeps the store from the index of a select.
	inOrder bool
}

// Get reads a record with its lines. An unknown id is a Refusal.
func Get(ctx context.Context, r store.Reader, m *model.Model, id string) (Row, error) {
	var row Row
	// Outside a transaction, a write may fall between the two reads. The lines
	// belong to the record if it has the same version before and after them.
	for {
		var found []model.Record
		var err error
		if Storable(id) {
			if found, err = selectRecords(ctx, r, m, `id = $1 AND `+model.Published, id); err != nil {
				return Row{}, err
			}
		}
		if len(found) == 0 {
			return Row{}, missing(m)
		}
		settled := row.Values[model.Version] == found[0][model.Version]
		if row.Values = found[0]; settled || m.Lines == nil {
			return row, nil
		}
		if row.Lines, err = selectLines(ctx, r, m, id); err != nil {
			return Row{}, err
		}
	}
}

// MissingRefs has a Problem for each ref among values that matches no record. It
// completes a refusal, so it passes over a failure of the store.
func MissingRefs(ctx context.Context, r store.Reader, m *model.Model, values model.Record) (problems []tool.Problem) {
	for _, f := range m.Fields {
		if id, given := values[f.Name].(string); given && f.Kind == model.Ref {
			if found, err := selectRecords(ctx, r, f.To, `id = $1 AND `+model.Published, id); err == nil && len(found) == 0 {
				problems = append(problems, blame(f, notFound(f.To)))
			}
		}
	}
	return problems
}

// List reads the records that match, without their lines.
func List(ctx context.Context, r store.Reader, m *model.Model, q Query) (_ []model.Record, err error) {
	if q.inOrder, err = q.tooManyToSort(ctx, r, m); err != nil {
		return nil, err
	}
	where, args, err := q.where()
	if err != nil {
		return nil, err
	}
	// In the order of the index, a page costs the same however many match.
	if f := q.prefixed(); f != nil && len(q.Order) == 0 {
		return selectRecords(ctx, r, m, where+" ORDER BY "+foldedColumn(f)+", id"+q.page(), args...)
	}
	byID := Order{Field: m.Field(model.ID)}
	if len(q.Order) > 0 {
		byID.Desc = q.Order[len(q.Order)-1].Desc
	}
	return selectRecords(ctx, r, m, where+orderBy(append(slices.Clip(q.Order), byID))+q.page(), args...)
}

// tooManyToSort reports whether a page of the records in some state is found
// sooner along the index of its order. SQLite can't tell a common state from a rare one.
func (q Query) tooManyToSort(ctx context.Context, r store.Reader, m *model.Model) (many bool, err error) {
	if len(q.Order) != 1 || q.Limit == 0 || len(q.Filters) == 0 {
		return false, nil
	}
	by, state := q.Order[0], q.Filters[0]
	if !by.Field.Sorted() || by.Desc && !by.Field.Required || state.Field.Kind != model.Select || state.Field == by.Field || state.Op != Eq {
		return false, nil
	}
	var args params
	condition, bad := state.condition(&args)
	if bad == nil { // or else where refuses it
		err = r.QueryRow(ctx, `SELECT COUNT(*) > 20000 FROM (SELECT 1 FROM `+m.Table()+` WHERE `+condition+` LIMIT 20001) AS some_rows`+store.Replan, args...).Scan(&many)
	}
	return many, err
}

// Count counts the records that match, whatever the Limit and Offset.
func Count(ctx context.Context, r store.Reader, m *model.Model, q Query) (int64, error) {
	where, args, err := q.where()
	if err != nil {
		return 0, err
	}
	var n int64
	err = r.QueryRow(ctx, `SELECT COUNT(*) FROM `+m.Table()+` WHERE `+where+store.Replan, args...).Scan(&n)
	return n, err
}

func orderBy(order []Order) string {
	var terms []string
	for i, o := range order {
		f := o.Field
		if slices.ContainsFunc(order[:i], func(earlier Order) bool { return earlier.Field == f }) {
			continue
		}
		term := f.Model.Table() + "." + f.Column() // alone, "count" could mean COUNT(*)
		if o.Desc {
			term += " DESC"
		}
		// The clause keeps Postgres from reading an index backwards, so it is
		// left out where it can't matter.
		if !f.Required && !slices.Contains(f.Model.System, f) {
			term += " NULLS LAST"
		}
		terms = append(terms, term)
	}
	return " ORDER BY " + strings.Join(terms, ", ")
}

// page ends a query. It spells its numbers out, as Postgres plans badly for an unknown limit.
func (q Query) page() string {
	limit := q.Limit
	if limit == 0 {
		limit = math.MaxInt32
	}
	return " LIMIT " + strconv.Itoa(limit) + " OFFSET " + strconv.Itoa(q.Offset) + store.Replan
}

func selectLines(ctx context.Context, r store.Reader, m *model.Model, id string) ([]model.Record, error) {
	return selectRecords(ctx, r, m.Lines, m.Lines.Parent.Column()+` = $1`+model.LineOrder, id)
}

func selectRecords(ctx context.Context, r store.Reader, m *model.Model, where string, args ...any) ([]model.Record, error) {
	fields := allFields(m)
	columns := make([]string, len(fields))
	for i, f := range fields {
		columns[i] = f.Column()
	}
	cells, targets := scanTargets(len(fields))
	return store.Collect(ctx, r, func(row store.Row) (model.Record, error) {
		err := row.Scan(targets...)
		record := make(model.Record, len(fields))
		for i, f := range fields {
			record[f.Name] = f.FromColumn(cells[i])
		}
		return record, err
	}, `SELECT `+strings.Join(columns, ",")+` FROM `+m.Table()+` WHERE `+where, args...)
}

func scanTargets(n int) (cells, targets []any) {
	cells, targets = make([]any, n), make([]any, n)
	for i := range cells {
		targets[i] = &cells[i]
	}
	return cells, targets
}
