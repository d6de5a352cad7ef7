package record

import (
	"context"
	"errors"
	"maps"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// Create stores a new record with its lines, and runs the model's OnCreate.
func (w *Writer) Create(ctx context.Context, m *model.Model, in Input) (Row, error) {
	return w.writeRow(ctx, m, func() (string, error) { return w.createEditable(ctx, m, in) })
}

func (w *Writer) createEditable(ctx context.Context, m *model.Model, in Input) (string, error) {
	if err := w.checkParentNotFrozen(ctx, m, in.Values); err != nil {
		return "", err
	}
	return w.create(ctx, m, in)
}

func (w *Writer) create(ctx context.Context, m *model.Model, in Input) (string, error) {
	if err := w.prefetch(ctx, m, in); err != nil {
		return "", err
	}
	d := w.draftInput(ctx, m, Row{}, in)
	return idOf(d.After), w.commit(ctx, d)
}

func (w *Writer) draftInput(ctx context.Context, m *model.Model, before Row, in Input) *draft {
	d := w.draft(ctx, m, before, &validation{})
	d.applyInput(ctx, in.Values)
	if in.Lines != nil {
		d.applyLines(ctx, in.Lines)
	}
	d.complete(ctx)
	return d
}

// CreateMany stores the inputs that Create would, in order. ids has "" for
// each of the others. A stage other than 0 hides the records for as long as it
// is in business_stages, and needs CanStage.
func (w *Writer) CreateMany(ctx context.Context, m *model.Model, in []Input, stage int64) (ids []string, refused map[int]*Refusal, err error) {
	if stage != 0 && !CanStage(m) {
		return nil, nil, errors.New("records of " + m.Name + " can't be staged")
	}
	ids, refusals := make([]string, len(in)), make([]*Refusal, len(in))
	err = w.atomically(ctx, m, func() error {
		w.stage, w.deferred = stage, true
		return w.createTogether(ctx, m, in, ids, refusals)
	})
	if _, refusedTogether := errors.AsType[*Refusal](err); refusedTogether {
		err = w.createEach(ctx, m, in, stage, ids, refusals)
	}
	if err != nil {
		return nil, nil, err
	}
	refused = map[int]*Refusal{}
	for i, r := range refusals {
		if r != nil {
			ids[i], refused[i] = "", r
		}
	}
	return ids, refused, nil
}

// createTogether works in memory and stores the outcome in few statements. It
// returns a Refusal if it can't take one input back, as when an effect fails.
func (w *Writer) createTogether(ctx context.Context, m *model.Model, inputs []Input, ids []string, refusals []*Refusal) error {
	if err := w.prefetch(ctx, m, inputs...); err != nil {
		return err
	}
	start := len(w.log)
	for i, in := range inputs {
		counters, logged := maps.Clone(w.counters), len(w.log)
		w.effects = 0
		id, err := w.createEditable(ctx, m, in)
		if r, refused := errors.AsType[*Refusal](err); refused && len(w.log) == logged {
			refusals[i], w.counters = r, counters
		} else if err != nil {
			return err
		}
		ids[i] = id
	}
	return w.flush(ctx, merge(w.log[start:]))
}

func (w *Writer) createEach(ctx context.Context, m *model.Model, inputs []Input, stage int64, ids []string, refusals []*Refusal) error {
	for i, in := range inputs {
		err := w.atomically(ctx, m, func() (err error) {
			w.stage = stage
			ids[i], err = w.createEditable(ctx, m, in)
			return err
		})
		if refusals[i], _ = errors.AsType[*Refusal](err); err != nil && refusals[i] == nil {
			return err
		}
	}
	return nil
}
