package manifest

import (
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/expr"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// readRules adds to rules in place, as triggers know rules by their address.
func (ml *moduleLoader) readRules(t *table, scope expr.Scope, rules *model.Rules) {
	rules.Asserts = append(rules.Asserts, ml.readAsserts(t, scope)...)
	for _, set := range ml.readAssignments(t.table("set"), scope, scope.Model) {
		if slices.ContainsFunc(rules.Set, func(earlier model.Assignment) bool { return earlier.Field == set.Field }) {
			t.table("set").fail(set.Field.Name, "another rule already sets `%s` here", set.Field.Name)
		}
		rules.Set = append(rules.Set, set)
	}
	for _, effect := range t.tables("effect") {
		rules.Effects = append(rules.Effects, ml.readEffect(effect, scope, rules))
	}
}

func (ml *moduleLoader) readAsserts(parent *table, scope expr.Scope) []model.Assert {
	var all []model.Assert
	for _, t := range parent.tables("assert") {
		t.allow("that", "message", "field")
		t.require("that", "message")
		blamed := scope.Model
		if scope.Inputs != nil && scope.Inputs.Field(t.text("field")) != nil {
			blamed = scope.Inputs
		}
		all = append(all, model.Assert{That: ml.condition(t, "that", scope), Message: t.shownText("message"), Field: ml.namedField(t, "field", blamed)})
	}
	return all
}

// readAssignments reads a table of target's field names and expressions.
func (ml *moduleLoader) readAssignments(t *table, scope expr.Scope, target *model.Model) []model.Assignment {
	var all []model.Assignment
	for _, name := range t.names() {
		f := ml.field(t, name, target, name)
		switch {
		case f == nil:
		case f.Computed != nil || f.Kind == model.Sequence || slices.Contains(target.System, f):
			t.fail(name, "`%s` gets its value by itself, and can't be set", name)
		case f.ReadOnly && f.Module != ml.module:
			t.fail(name, "only the module `%s` sets `%s`; run one of its actions with `then`", f.Module.ID, name)
		default:
			if c := ml.value(t, name, scope, f); c != nil {
				all = append(all, model.Assignment{Field: f, Value: c.Expr})
			}
		}
	}
	return all
}

// condition gives nil for a missing or bad one.
func (ml *moduleLoader) condition(t *table, key string, scope expr.Scope) *model.Expr {
	if c := ml.compile(t, key, scope, nil); c != nil {
		return c.Expr
	}
	return nil
}

// value compiles what is written to target. It gives nil for a bad expression.
func (ml *moduleLoader) value(t *table, key string, scope expr.Scope, target *model.Field) *expr.Compiled {
	c := ml.compile(t, key, scope, target)
	if c != nil {
		checkProtection(t, key, c.Reads(), target)
	}
	return c
}

func checkProtection(t *table, key string, sources []*model.Field, target *model.Field) {
	for _, source := range sources {
		if needed := missingProtection(source, target); needed != "" {
			t.fail(key, "`%s.%s` would show what is in `%s.%s`; it needs %s", target.Model.Name, target.Name, source.Model.Name, source.Name, needed)
		}
	}
}

func (ml *moduleLoader) compile(t *table, key string, scope expr.Scope, target *model.Field) *expr.Compiled {
	switch t.values[key].(type) {
	case nil:
		return nil
	case string, int64, float64, bool:
	default:
		t.fail(key, "`%s` must be an expression in quotes", key)
		return nil
	}
	c, err := ml.compiler.Compile(ml.module, fmt.Sprint(t.values[key]), scope, target)
	if err != nil {
		t.fail(key, "in the expression for `%s`: %v", key, err)
		return nil
	}
	for _, f := range c.Reads() {
		ml.uses(t, key, f.Model.Name+"."+f.Name, f.Module)
	}
	return c
}
