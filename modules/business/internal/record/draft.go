package record

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// A validation gathers what is wrong with one write of a record and its lines.
type validation struct {
	problems []tool.Problem

	// claims are the unique values that the write takes (true) or frees.
	claims map[fieldValue]bool

	// fault is a failure of the store. It ends the write.
	fault error
}

func (r *validation) err() error {
	if r.fault != nil {
		return r.fault
	}
	return refusal(r.problems...)
}

func (r *validation) failed() bool { return r.fault != nil || len(r.problems) > 0 }

// ok notes a fault.
func (r *validation) ok(err error) bool {
	if r.fault == nil {
		r.fault = err
	}
	return r.fault == nil
}

// A draft is a record on its way to the store. Making one writes nothing.
type draft struct {
	Change
	*validation
	w *Writer

	// lines are all that the record will have, and edits those of them to store
	// or delete. line is the one that an effect has in hand, and lineAt its place from 1.
	lines  []model.Record
	edits  []*draft
	line   model.Record
	lineAt int
	actionInput

	// rearranged says that an update does more than drop lines and append others.
	rearranged bool

	// place counts a line among those of its record from 1. It is 0 for a draft
	// that is written by itself.
	place int

	// bad fields have a Problem, or depend on one that has.
	bad []*model.Field
}

// draft starts the next version of a record, or a new one if it has no Values.
func (w *Writer) draft(ctx context.Context, m *model.Model, before Row, r *validation) *draft {
	d := &draft{Change: Change{Model: m, Before: before.Values, LinesBefore: before.Lines}, validation: r, w: w, lines: before.Lines}
	if version, exists := d.Before[model.Version].(int64); exists {
		d.After = maps.Clone(d.Before)
		d.After[model.Version] = version + 1
	} else {
		id, err := w.nextID(ctx, m)
		d.ok(err)
		d.After = make(model.Record, len(m.System)+len(m.Fields))
		d.After[model.ID], d.After[model.CreatedAt], d.After[model.Version] = id, w.stamp, int64(1)
		for _, f := range m.Fields {
			d.After[f.Name] = nil
		}
	}
	d.After[model.UpdatedAt] = w.stamp
	return d
}

func (d *draft) report(p tool.Problem) {
	if d.place > 0 {
		p = inLine(d.place, p)
	}
	d.problems = append(d.problems, p)
}

// inLine makes p a problem of the line at a place, which counts from 1.
func inLine(place int, p tool.Problem) tool.Problem {
	p.Field = strings.TrimSuffix(fmt.Sprintf("lines.%d.%s", place-1, p.Field), ".")
	p.Label = strings.TrimSpace(fmt.Sprintf("line %d: %s", place, p.Label))
	return p
}

// reportField is for words that suit agents and people alike.
func (d *draft) reportField(f *model.Field, format string, args ...any) {
	d.reportOnce(f, tool.Problem{Message: fmt.Sprintf(format, args...)})
}

func (d *draft) reportOnce(f *model.Field, p tool.Problem) {
	if !slices.Contains(d.bad, f) {
		d.bad = append(d.bad, f)
		d.report(blame(f, p))
	}
}

// blocked is true of an expression that could only repeat a known Problem.
func (d *draft) blocked(e *model.Expr) bool {
	return d.fault != nil || len(d.bad) > 0 && slices.ContainsFunc(e.Reads(), func(f *model.Field) bool { return slices.Contains(d.bad, f) })
}

// eval works out a value for f, which is held to the same limits as an input.
func (d *draft) eval(ctx context.Context, f *model.Field, e *model.Expr) any {
	if d.blocked(e) {
		d.bad = append(d.bad, f)
		return nil
	}
	v, err := e.Eval(d.env(ctx))
	if err == nil {
		v, err = f.Parse(v)
	}
	if err != nil {
		d.reportField(f, "%v: correct the values that it is worked out from", err)
		return nil
	}
	d.traceClock(ctx, f, e, v)
	return v
}

func (d *draft) evalAll(ctx context.Context, assignments []model.Assignment) model.Record {
	values := make(model.Record, len(assignments))
	for _, a := range assignments {
		values[a.Field.Name] = d.eval(ctx, a.Field, a.Value)
	}
	return values
}

// test gives known as false if the condition has no answer, which is a Problem.
func (d *draft) test(ctx context.Context, e *model.Expr) (holds, known bool) {
	if d.blocked(e) {
		return false, false
	}
	holds, err := e.True(d.env(ctx))
	if err != nil {
		d.report(tool.Problem{Message: fmt.Sprintf("a rule of the %s %v: correct the values that it reads", d.Model.Noun(), err)})
	}
	return holds, err == nil
}

func (d *draft) assert(ctx context.Context, asserts []model.Assert) {
	for _, a := range asserts {
		if holds, known := d.test(ctx, a.That); holds || !known {
			continue
		}
		p := tool.Problem{Message: a.Message, Plain: a.PlainMessage}
		if a.Field != nil {
			p = blame(a.Field, p)
		}
		d.report(p)
	}
}
