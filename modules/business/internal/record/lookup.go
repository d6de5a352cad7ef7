package record

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

type recordKey struct {
	model *model.Model
	id    string
}

type fieldValue struct {
	field *model.Field
	value any
}

// load reads a record with its lines. An unknown id is a Refusal.
func (w *Writer) load(ctx context.Context, m *model.Model, id string) (row Row, err error) {
	if row.Values, err = w.find(ctx, m, id); err != nil {
		return Row{}, err
	}
	if row.Values == nil {
		return Row{}, missing(m)
	}
	if m.Lines == nil {
		return row, nil
	}
	key := recordKey{m, id}
	if _, known := w.lines[key]; !known {
		w.lines[key], err = selectLines(ctx, w.tx, m, id)
	}
	row.Lines = append([]model.Record{}, w.lines[key]...)
	return row, err
}

// find returns nil for a record that doesn't exist or is in another stage.
func (w *Writer) find(ctx context.Context, m *model.Model, id string) (model.Record, error) {
	key := recordKey{m, id}
	if _, known := w.records[key]; !known && Storable(id) {
		if err := w.fetchRecords(ctx, m, []any{id}); err != nil {
			return nil, err
		}
	}
	return w.records[key], nil
}

func (w *Writer) fetchRecords(ctx context.Context, m *model.Model, ids []any) error {
	if err := w.holdRecords(ctx, m, ids, false); err != nil {
		return err
	}
	visible := model.Published
	if w.stage != 0 {
		visible = "(" + visible + " OR " + model.StageColumn + " = " + strconv.FormatInt(w.stage, 10) + ")"
	}
	var args params
	where := `id IN (` + args.add(ids...) + `) AND ` + visible
	found, err := selectRecords(ctx, w.tx, m, where, args...)
	for _, id := range ids {
		w.records[recordKey{m, id.(string)}] = nil
	}
	for _, r := range found {
		w.records[recordKey{m, idOf(r)}] = r
	}
	return err
}

// isTaken counts hidden records too, as the unique index does.
func (w *Writer) isTaken(ctx context.Context, u fieldValue) (bool, error) {
	if _, known := w.taken[u]; !known {
		if err := w.fetchTaken(ctx, u.field, []any{u.value}); err != nil {
			return false, err
		}
	}
	return w.taken[u], nil
}

func (w *Writer) fetchTaken(ctx context.Context, f *model.Field, values []any) error {
	err := w.hold(ctx, func(l lockList) {
		for _, v := range values {
			l.add(valueLock(f, v), true)
		}
	})
	if err != nil {
		return err
	}
	for _, v := range values {
		w.taken[fieldValue{f, v}] = false
	}
	var args params
	query := `SELECT ` + f.Column() + ` FROM ` + f.Model.Table() + ` WHERE ` + f.Column() + ` IN (` + args.add(values...) + `)`
	return w.tx.Query(ctx, query, args, func(row store.Row) error {
		var v any
		err := row.Scan(&v)
		w.taken[fieldValue{f, f.FromColumn(v)}] = true
		return err
	})
}

// prefetch answers in a few queries what checking the inputs would ask one by one.
func (w *Writer) prefetch(ctx context.Context, m *model.Model, inputs ...Input) error {
	var records, lines []model.Record
	for _, in := range inputs {
		records, lines = append(records, in.Values), append(lines, in.Lines...)
	}
	if err := w.prefetchFields(ctx, m, records); err != nil || m.Lines == nil {
		return err
	}
	return w.prefetchFields(ctx, m.Lines, lines)
}

func (w *Writer) prefetchFields(ctx context.Context, m *model.Model, records []model.Record) error {
	if len(records) < 2 {
		return nil
	}
	for _, f := range m.Fields {
		var err error
		if f.Kind == model.Ref {
			err = fetchUnknown(records, f, w.records, func(v any) recordKey { return recordKey{f.To, v.(string)} },
				func(ids []any) error { return w.fetchRecords(ctx, f.To, ids) })
		}
		if f.Unique && err == nil {
			err = fetchUnknown(records, f, w.taken, func(v any) fieldValue { return fieldValue{f, v} },
				func(values []any) error { return w.fetchTaken(ctx, f, values) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fetchUnknown fetches, in batches, the values of f that are not yet known.
// What is known may be newer than the store.
func fetchUnknown[K comparable, V any](records []model.Record, f *model.Field, known map[K]V, key func(any) K, fetch func([]any) error) error {
	unknown := map[any]bool{}
	for _, r := range records {
		if v := r[f.Name]; v != nil && fits(f, v) {
			if _, ok := known[key(v)]; !ok {
				unknown[v] = true
			}
		}
	}
	for values := range slices.Chunk(slices.Collect(maps.Keys(unknown)), batchParams) {
		if err := fetch(values); err != nil {
			return err
		}
	}
	return nil
}
