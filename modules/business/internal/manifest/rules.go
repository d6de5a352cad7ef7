package manifest

import (
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/expr"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// readRules fills rules in place, as triggers know rules by their address.
func (ml *moduleLoader) readRules(t *table, m *model.Model, rules *model.Rules) {
	rules.Asserts = ml.readAsserts(t, m)
	rules.Set = ml.readAssignments(t.table("set"), expr.Scope{Model: m}, m)
	for _, effect := range t.tables("effect") {
		rules.Effects = append(rules.Effects, ml.readEffect(effect, m, rules))
	}
}

func (ml *moduleLoader) readAsserts(parent *table, m *model.Model) []model.Assert {
	var all []model.Assert
	for _, t := range parent.tables("assert") {
		t.allow("that", "message", "field")
		t.require("that", "message")
		all = append(all, model.Assert{
			That: ml.condition(t, "that", expr.Scope{Model: m}), Message: t.shownText("message"), Field: ml.namedField(t, "field", m),
		})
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
	if c == nil {
		return nil
	}
	for _, source := range c.Reads() {
		if needed := missingProtection(source, target); needed != "" {
			t.fail(key, "`%s.%s` would show what is in `%s.%s`; it needs %s", target.Model.Name, target.Name, source.Model.Name, source.Name, needed)
		}
	}
	return c
}

func (ml *moduleLoader) compile(t *table, key string, scope expr.Scope, target *model.Field) *expr.Compiled {
	switch t.values[key].(type) {
	case nil:
		return nil
	case string, int64, bool:
	default:
		t.fail(key, "`%s` must be an expression in quotes", key)
		return nil
	}
	c, err := ml.compiler.Compile(fmt.Sprint(t.values[key]), scope, target)
	if err != nil {
		t.fail(key, "in the expression for `%s`: %v", key, err)
		return nil
	}
	for _, f := range c.Reads() {
		ml.uses(t, key, f.Model.Name+"."+f.Name, f.Module)
	}
	return c
}
