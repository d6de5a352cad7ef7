package schema

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

const batchSize = 500

// A storedRecord is an existing record, as expressions see it. Unlike package
// record, this also reads unfinished imports, which may yet be published.
type storedRecord struct {
	tx     *store.Tx
	model  *model.Model
	values model.Record
	now    string
}

// eachRecord visits a model's records, with only a batch in memory.
func eachRecord(ctx context.Context, tx *store.Tx, m *model.Model, now string, visit func(*storedRecord) error) error {
	var last any = ""
	for ctx.Err() == nil {
		batch, err := read(ctx, tx, m, fmt.Sprintf(`id > $1 ORDER BY id LIMIT %d`, batchSize), last)
		if err != nil || len(batch) == 0 {
			return err
		}
		for _, values := range batch {
			last = values[model.ID]
			if err := visit(&storedRecord{tx, m, values, now}); err != nil {
				return fmt.Errorf("the record %s: %w", last, err)
			}
		}
	}
	return ctx.Err()
}

func read(ctx context.Context, tx *store.Tx, m *model.Model, where string, arg any) ([]model.Record, error) {
	fields := slices.Concat(m.System, m.Fields)
	columns := make([]string, len(fields))
	cells, into := make([]any, len(fields)), make([]any, len(fields))
	for i, f := range fields {
		columns[i], into[i] = f.Column(), &cells[i]
	}
	return store.Collect(ctx, tx, func(row store.Row) (model.Record, error) {
		err := row.Scan(into...)
		values := make(model.Record, len(fields))
		for i, f := range fields {
			values[f.Name] = f.FromColumn(cells[i])
		}
		return values, err
	}, `SELECT `+strings.Join(columns, ", ")+` FROM `+m.Table()+` WHERE `+where, arg)
}

func (r *storedRecord) env(ctx context.Context, expr *model.Expr) (env model.Env, err error) {
	first := func(m *model.Model, where string, arg any) (model.Record, error) {
		found, err := read(ctx, r.tx, m, where+` ORDER BY id LIMIT 1`, arg)
		if len(found) == 0 {
			return nil, err
		}
		return found[0], nil
	}
	env = model.Env{
		Record: r.values, Now: r.now,
		Ref:    func(f *model.Field, id string) (model.Record, error) { return first(f.To, `id = $1`, id) },
		Single: func(m *model.Model) (model.Record, error) { return first(m, `id > $1`, "") },
		First: func(f *model.Field, v any) (any, error) {
			found, err := first(f.Model, f.Column()+` = $1 AND `+model.Published, v)
			return found[model.ID], err
		},
	}
	if lines := r.model.Lines; expr.Lines {
		env.Lines, err = read(ctx, r.tx, lines, lines.Parent.Column()+` = $1`+model.LineOrder, r.values[model.ID])
	}
	return env, err
}

func (r *storedRecord) eval(ctx context.Context, expr *model.Expr) (any, error) {
	env, err := r.env(ctx, expr)
	if err != nil {
		return nil, err
	}
	return expr.Eval(env)
}

// frozen is also true of the lines of a frozen record.
func (r *storedRecord) frozen(ctx context.Context) (bool, error) {
	if parent := r.model.Parent; parent != nil && parent.To.Frozen != nil {
		found, err := read(ctx, r.tx, parent.To, `id = $1`, r.values[parent.Name])
		if len(found) == 0 {
			return false, err
		}
		if frozen, err := (&storedRecord{r.tx, parent.To, found[0], r.now}).frozen(ctx); frozen || err != nil {
			return frozen, err
		}
	}
	if r.model.Frozen == nil {
		return false, nil
	}
	env, err := r.env(ctx, r.model.Frozen)
	if err != nil {
		return false, err
	}
	return r.model.Frozen.True(env)
}
