package record

import (
	"context"
	"errors"
	"maps"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// Create stores a new record with its lines, and runs the model's OnCreate.
func (w *Writer) Create(ctx context.Context, m *model.Model, in Input) (Row, error) {
	return w.writeRow(ctx, m, func() (string, error) { return w.createByHand(ctx, m, in) })
}

func (w *Writer) createByHand(ctx context.Context, m *model.Model, in Input) (string, error) {
	if err := w.checkParentThawed(ctx, m, in.Values); err != nil {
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
	d := w.draft(ctx, m, before, &review{})
	d.take(ctx, in.Values)
	if in.Lines != nil {
		d.takeLines(ctx, in.Lines)
	}
	d.settle(ctx)
	return d
}

// CreateMany stores the inputs that Create would, in order. ids has "" for
// each of the others. A stage other than 0 hides the records for as long as it
// is in business_stages, and needs CanStage.
func (w *Writer) CreateMany(ctx context.Context, m *model.Model, in []Input, stage int64) (ids []string, refused map[int]*Refusal, err error) {
	if stage != 0 && !CanStage(m) {
		return nil, nil, errors.New("records of " + m.Name + " can't be staged")
	}
	ids, refused = make([]string, len(in)), map[int]*Refusal{}
	// note keeps the outcome of one input, and returns what is no Refusal.
	note := func(i int, id string, err error) error {
		if r, ok := errors.AsType[*Refusal](err); ok {
			refused[i] = r
			return nil
		}
		ids[i] = id
		return err
	}
	if touchesOthers(m) {
		err = w.createEach(ctx, m, in, note)
	} else {
		err = w.atomically(ctx, m, func() error {
			w.stage = stage
			return w.createTogether(ctx, m, in, note)
		})
	}
	if err != nil {
		return nil, nil, err
	}
	return ids, refused, nil
}

// touchesOthers is true if a create writes more than the record and its lines.
func touchesOthers(m *model.Model) bool {
	return m.Parent != nil || len(m.OnCreate.Effects) > 0 || m.Lines != nil && len(m.Lines.OnCreate.Effects) > 0
}

func (w *Writer) createEach(ctx context.Context, m *model.Model, inputs []Input, note func(int, string, error) error) error {
	for i, in := range inputs {
		var id string
		err := w.atomically(ctx, m, func() (err error) {
			id, err = w.createByHand(ctx, m, in)
			return err
		})
		if err := note(i, id, err); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) createTogether(ctx context.Context, m *model.Model, inputs []Input, note func(int, string, error) error) error {
	if err := w.prefetch(ctx, m, inputs...); err != nil {
		return err
	}
	good := make([]*draft, 0, len(inputs))
	for i, in := range inputs {
		counters := maps.Clone(w.counters)
		d := w.draftInput(ctx, m, Row{}, in)
		if err := note(i, idOf(d.After), d.err()); err != nil {
			return err
		}
		if d.failed() {
			w.counters = counters
			continue
		}
		maps.Copy(w.taken, d.claims)
		good = append(good, d)
	}
	return w.persist(ctx, m, good)
}
