package record

import (
	"context"
	"errors"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// UpdateMany changes the fields that Update would, in order, and leaves lines as they are.
// stored has each input's record, as it was read under the Writer's lock. None may recur.
func (w *Writer) UpdateMany(ctx context.Context, m *model.Model, stored []model.Record, inputs []Input) (refused map[int]*Refusal, err error) {
	each := func(update func(id string, in Input) error) error {
		refused = map[int]*Refusal{}
		for i, in := range inputs {
			err := update(idOf(stored[i]), Input{Values: in.Values})
			if r, ok := errors.AsType[*Refusal](err); ok {
				refused[i] = r
			} else if err != nil {
				return err
			}
		}
		return nil
	}
	// A line's record may refuse it after it is written, which only a savepoint takes back.
	if m.Parent != nil {
		err = each(func(id string, in Input) error {
			_, err := w.Update(ctx, m, id, 0, in)
			return err
		})
		return refused, err
	}
	err = w.atomically(ctx, m, func() error {
		w.deferred = true
		for _, r := range stored {
			w.records[recordKey{m, idOf(r)}] = r
		}
		if err := w.prefetch(ctx, m, inputs...); err != nil {
			return err
		}
		start := len(w.log)
		if err := each(func(id string, in Input) error { return w.update(ctx, m, id, 0, in) }); err != nil {
			return err
		}
		return w.flush(ctx, merge(w.log[start:]))
	})
	return refused, err
}
