package manifest

import (
	"github.com/gatehouse/gatehouse/modules/business/internal/expr"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// declareInputs gives an action the fields of its arguments.
func (ml *moduleLoader) declareInputs(action *table, m *model.Model, a *model.Action) {
	for _, t := range action.tables("input") {
		t.allow("name", "description", "class", "kind", "required", "options", "to", "currency",
			"default", "default_from", "default_first", "default_when", "personal_data", "lookup", "untrusted", "group")
		if a.Inputs == nil {
			a.Inputs = &model.Model{Name: m.Name + "__" + a.Name, Set: ml.set, Module: ml.module, ReadGroup: a.Group, WriteGroup: a.Group}
		}
		f := ml.readField(t, a.Inputs, reservedFields+" "+reservedInputs)
		switch {
		case f.Name == "":
		case f.Kind == model.Sequence:
			t.fail("kind", "an input can't be a sequence")
		case a.Inputs.Field(f.Name) != nil:
			t.fail("name", "`%s` already has an input `%s`", a.Name, f.Name)
		case len(a.Inputs.Fields) == maxInputs:
			t.fail("", "an action has at most %d inputs", maxInputs)
		default:
			a.Inputs.Fields = append(a.Inputs.Fields, f)
			ml.inputs = append(ml.inputs, declaredInput{declared[*model.Field]{t, f}, m})
		}
	}
	if a.Inputs != nil {
		checkSize(action, a.Inputs)
	}
}

// A declaredInput has its default and its currency from a record of the action's model.
type declaredInput struct {
	declared[*model.Field]
	of *model.Model
}

func (ml *moduleLoader) compileInputs() {
	for _, in := range ml.inputs {
		ml.readCurrency(in.table, in.it, in.of)
		if c := ml.readDefault(in.table, in.it, expr.Scope{Model: in.of}); c != nil {
			in.it.Default = c.Expr
		}
	}
}
