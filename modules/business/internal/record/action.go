package record

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// The limits end effects that set each other off.
const (
	maxEffectDepth = 8
	maxEffects     = 5000
)

// Act runs an action on a record. inputs has parsed values for its Inputs.
func (w *Writer) Act(ctx context.Context, m *model.Model, a *model.Action, id string, inputs model.Record) (Row, error) {
	return w.writeRow(ctx, m, func() (string, error) { return id, w.act(ctx, m, a, id, inputs) })
}

func (w *Writer) act(ctx context.Context, m *model.Model, a *model.Action, id string, inputs model.Record) error {
	row, err := w.load(ctx, m, id)
	if err != nil {
		return err
	}
	if f := a.Field; f != nil {
		if state, _ := row.Values[f.Name].(string); !slices.Contains(a.From, state) {
			from := strings.Join(a.From, " or ")
			return refusal(blame(f, tool.Problem{
				Message: fmt.Sprintf("must be %s for `%s`: read the %s to see where it stands", from, a.Name, m.Name),
				Plain:   fmt.Sprintf("must be %s for “%s”", model.Words(from), a.Label()),
			}))
		}
	}
	stored := w.evaluator(m, row)
	// What can't run at all is not asked for its inputs.
	if stored.assert(ctx, a.Preconditions()); !stored.failed() && a.Inputs != nil {
		stored.readInputs(ctx, a.Inputs, inputs)
		stored.assert(ctx, a.Asserts)
	}
	if stored.failed() {
		return stored.err()
	}
	d := w.draft(ctx, m, row, &validation{})
	d.Erased, d.actionInput = a.Erases, stored.actionInput
	if a.Field != nil {
		d.After[a.Field.Name] = a.To
	}
	d.applyInput(ctx, d.evalAll(ctx, a.Set))
	if a.Number != nil {
		d.number(ctx, a.Number)
	}
	d.complete(ctx)
	if err := w.commit(ctx, d); err != nil {
		return err
	}
	return w.runEffects(ctx, d, a.Effects)
}

// An actionInput is what an action was given, with its defaults.
type actionInput struct {
	inputs *model.Model
	input  model.Record
}

// readInputs works out the defaults from the record as it is stored.
func (d *draft) readInputs(ctx context.Context, inputs *model.Model, given model.Record) {
	d.actionInput = actionInput{inputs, model.Record{}}
	for _, f := range inputs.Fields {
		v := given[f.Name]
		if v == nil && f.Default != nil {
			v = d.eval(ctx, f, f.Default)
		}
		d.input[f.Name] = v
		d.checkValue(ctx, f, v, nil)
	}
}

// runEffects gives every effect the source as it was written. What they read
// through its refs is current.
func (w *Writer) runEffects(ctx context.Context, written *draft, effects []model.Effect) error {
	w.depth++
	defer func() { w.depth-- }()
	for _, e := range effects {
		lines := []model.Record{nil}
		if e.EachLine {
			lines = written.lines
		}
		run := func() error {
			for i, line := range lines {
				source := w.evaluator(written.Model, Row{Values: written.After, Lines: written.lines})
				source.line, source.lineAt, source.actionInput = line, i+1, written.actionInput
				if err := w.runEffect(ctx, source, e); err != nil {
					return err
				}
			}
			return nil
		}
		var err error
		if e.UpdatesLines() {
			err = w.refreshOnce(ctx, written.key(), run)
		} else {
			err = run()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) runEffect(ctx context.Context, source *draft, e model.Effect) error {
	if e.When != nil {
		if holds, _ := source.test(ctx, e.When); !holds {
			return source.err()
		}
	}
	var id string
	if e.Via != nil {
		holder := source.After
		if e.EachLine {
			holder = source.line
		}
		if id, _ = holder[e.Via.Name].(string); id == "" {
			return nil
		}
	}
	if w.effects++; w.depth > maxEffectDepth || w.effects > maxEffects {
		return refuse("", "the module's effects go more than %d deep or write more than %d records: ask its author to end the chain", maxEffectDepth, maxEffects)
	}
	in, with := Input{Values: source.evalAll(ctx, e.Values)}, source.evalAll(ctx, e.With)
	if len(e.Lines) > 0 {
		for _, source.line = range source.lines {
			in.Lines = append(in.Lines, source.evalAll(ctx, e.Lines))
		}
	}
	err := source.err()
	if err == nil {
		err = w.applyEffect(ctx, e, id, in, with)
	}
	if e.UpdatesLines() {
		return within(fmt.Sprint("line ", source.lineAt), fmt.Sprint("line ", source.lineAt), err)
	}
	return inOther(e.Target, err)
}

// applyEffect creates a record if id is empty.
func (w *Writer) applyEffect(ctx context.Context, e model.Effect, id string, in Input, with model.Record) (err error) {
	m := e.Target
	switch {
	case id == "":
		id, err = w.create(ctx, m, in)
	case len(in.Values) > 0 || e.Then == nil:
		var row Row
		if row, err = w.load(ctx, m, id); err == nil {
			d := w.draftInput(ctx, m, row, in)
			d.Erased = e.Erases
			err = w.commit(ctx, d)
		}
	}
	if err != nil || e.Then == nil {
		return err
	}
	return w.act(ctx, m, e.Then, id, with)
}
