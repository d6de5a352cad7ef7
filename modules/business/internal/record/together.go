package record

import (
	"context"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// Together runs writes of some records as one, which spares most trips to the store: it reads
// the records, their lines and what they refer to at once. writes must return the first refusal
// that it meets, but for a missing record. That takes back all of them.
func (w *Writer) Together(ctx context.Context, m *model.Model, ids []string, writes func() error) error {
	return w.atomically(ctx, m, func() error {
		if err := w.prefetchRows(ctx, m, ids); err != nil {
			return err
		}
		w.together = true
		defer func() { w.together = false }()
		return writes()
	})
}

func (w *Writer) prefetchRows(ctx context.Context, m *model.Model, ids []string) error {
	records, err := GetEach(ctx, w.tx, m, ids)
	if err != nil {
		return err
	}
	for _, r := range records {
		if w.records[recordKey{m, idOf(r)}] = r; m.Lines != nil {
			w.lines[recordKey{m, idOf(r)}] = nil
		}
	}
	if err := w.prefetchFields(ctx, m, records); err != nil || m.Lines == nil {
		return err
	}
	lines, err := selectAmong(ctx, w.tx, m.Lines.Parent, ids, model.LineOrder)
	if err != nil {
		return err
	}
	for _, line := range lines {
		key := recordKey{m, line[m.Lines.Parent.Name].(string)}
		w.lines[key] = append(w.lines[key], line)
	}
	return w.prefetchFields(ctx, m.Lines, lines)
}

// GetEach gives those of the records that exist, without their lines, in any order.
func GetEach(ctx context.Context, r store.Reader, m *model.Model, ids []string) ([]model.Record, error) {
	return selectAmong(ctx, r, m.Field(model.ID), ids, ` AND `+model.Published)
}

// selectAmong gives the records that have one of the ids in f. rest ends each query.
func selectAmong(ctx context.Context, r store.Reader, f *model.Field, ids []string, rest string) (all []model.Record, err error) {
	var storable []any
	for _, id := range ids {
		if Storable(id) {
			storable = append(storable, id)
		}
	}
	for batch := range slices.Chunk(storable, batchParams) {
		var args params
		where := f.Column() + ` IN (` + args.add(batch...) + `)` + rest
		found, err := selectRecords(ctx, r, f.Model, where, args...)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}
