package manifest

import (
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/expr"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// readRules fills rules in place, as triggers know rules by their address.
func (u *unit) readRules(t *table, m *model.Model, rules *model.Rules) {
	rules.Asserts = u.readAsserts(t, m)
	rules.Set = u.readAssignments(t.table("set"), expr.Scope{Model: m}, m)
	for _, effect := range t.tables("effect") {
		rules.Effects = append(rules.Effects, u.readEffect(effect, m, rules))
	}
}

func (u *unit) readAsserts(parent *table, m *model.Model) []model.Assert {
	var all []model.Assert
	for _, t := range parent.tables("assert") {
		t.allow("that", "message", "field")
		t.require("that", "message")
		all = append(all, model.Assert{
			That: u.condition(t, "that", expr.Scope{Model: m}), Message: t.prose("message"), Field: u.namedField(t, "field", m),
		})
	}
	return all
}

// readAssignments reads a table of target's field names and expressions.
func (u *unit) readAssignments(t *table, scope expr.Scope, target *model.Model) []model.Assignment {
	var all []model.Assignment
	for _, name := range t.names() {
		f := u.field(t, name, target, name)
		switch {
		case f == nil:
		case f.Computed != nil || f.Kind == model.Sequence || slices.Contains(target.System, f):
			t.fail(name, "`%s` gets its value by itself, and can't be set", name)
		case f.ReadOnly && f.Module != u.module:
			t.fail(name, "only the module `%s` sets `%s`; run one of its actions with `then`", f.Module.ID, name)
		default:
			if c := u.value(t, name, scope, f); c != nil {
				all = append(all, model.Assignment{Field: f, Value: c.Expr})
			}
		}
	}
	return all
}

// condition gives nil for a missing or bad one.
func (u *unit) condition(t *table, key string, scope expr.Scope) *model.Expr {
	if c := u.compile(t, key, scope, nil); c != nil {
		return c.Expr
	}
	return nil
}

// value compiles what is written to target. It gives nil for a bad expression.
func (u *unit) value(t *table, key string, scope expr.Scope, target *model.Field) *expr.Compiled {
	c := u.compile(t, key, scope, target)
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

func (u *unit) compile(t *table, key string, scope expr.Scope, target *model.Field) *expr.Compiled {
	switch t.values[key].(type) {
	case nil:
		return nil
	case string, int64, bool:
	default:
		t.fail(key, "`%s` must be an expression in quotes", key)
		return nil
	}
	c, err := u.compiler.Compile(fmt.Sprint(t.values[key]), scope, target)
	if err != nil {
		t.fail(key, "in the expression for `%s`: %v", key, err)
		return nil
	}
	for _, f := range c.Reads() {
		u.uses(t, key, f.Model.Name+"."+f.Name, f.Module)
	}
	return c
}
