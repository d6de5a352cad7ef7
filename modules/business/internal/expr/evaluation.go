package expr

import (
	"cmp"
	"errors"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// An evaluation is one evaluation. It gives CEL the values of the variables.
type evaluation struct {
	model.Env
	*tree

	// failure is an error of loading a record. CEL may drop errors, as in `x || true`.
	failure error
}

// A functionError is an error of one of our functions. It repeats no value.
type functionError string

func (f functionError) Error() string { return string(f) }

func (f *evaluation) run(program cel.Program) (any, error) {
	out, _, err := program.Eval(f)
	var own functionError
	switch {
	case f.failure != nil:
		return nil, f.failure
	case errors.As(err, &own):
		return nil, own
	case errors.As(err, &interpreter.EvalCancelledError{}):
		return nil, errors.New("takes too many steps to work out")
	case err != nil:
		// CEL's own messages can quote values.
		return nil, errors.New("can't be worked out: a number is too large, a divisor is zero, or a value is missing")
	}
	switch out := out.(type) {
	case *record:
		return out.id, nil
	case types.Null:
		return nil, nil
	}
	return out.Value(), nil
}

func (f *evaluation) self() *record { return f.record(f.model, f.Record) }

func (f *evaluation) line(values model.Record) *record { return f.record(f.model.Lines, values) }

func (f *evaluation) record(m *model.Model, values model.Record) *record {
	id, _ := values[model.ID].(string)
	return &record{evaluation: f, model: m, id: id, values: values}
}

func (f *evaluation) ResolveName(name string) (any, bool) {
	switch name {
	case linesVar:
		lines := make([]ref.Val, len(f.Lines))
		for i, values := range f.Lines {
			lines[i] = f.line(values)
		}
		return types.NewRefValList(types.DefaultTypeAdapter, lines), true
	case nowVar:
		return f.Now, true
	case zoneVar, currencyVar:
		locale, err := f.model.Set.Locale(f.Single)
		if f.failure = cmp.Or(f.failure, err); name == currencyVar {
			return locale.Currency, err == nil
		}
		return locale.Zone.String(), err == nil
	}
	if field := f.variable(name); field != nil {
		v, err := f.self().get(field)
		return v, err == nil
	}
	r := f.root(name)
	return r, r != nil
}

// root gives the record that a variable other than a field stands for, or nil.
func (f *evaluation) root(name string) *record {
	switch single := f.records.models[name]; {
	case name == selfVar:
		return f.self()
	case name == lineVar:
		return f.line(f.Line)
	case name == inputVar:
		return f.record(f.inputs, f.Input)
	case single != nil:
		values, err := f.Single(single)
		f.failure = cmp.Or(f.failure, err)
		return f.record(single, values)
	}
	return nil
}

func (f *evaluation) Parent() cel.Activation { return nil }
