package manifest

import (
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/expr"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// defaultKey names the key that gives a field its default, or is "".
func defaultKey(t *table) string {
	for _, key := range []string{"default_first", "default_from", "default"} {
		if t.has(key) {
			return key
		}
	}
	return ""
}

// readDefault gives nil for a missing or bad one.
func (ml *moduleLoader) readDefault(t *table, f *model.Field, scope expr.Scope) *expr.Compiled {
	if defaultKey(t) == "" {
		t.forbid("needs a default", "default_when")
	}
	return ml.onlyWhen(t, "default_when", scope, f, ml.readDefaultValue(t, f, scope))
}

// onlyWhen leaves a value for f empty unless the condition under key, if any, is true.
func (ml *moduleLoader) onlyWhen(t *table, key string, scope expr.Scope, f *model.Field, value *expr.Compiled) *expr.Compiled {
	when := ml.compile(t, key, scope, nil)
	if when == nil || value == nil {
		return value
	}
	checkProtection(t, key, when.Reads(), f)
	both := model.NewExpr(slices.Concat(value.Reads(), when.Reads()), func(env model.Env) (any, error) {
		if holds, err := when.True(env); !holds || err != nil {
			return nil, err
		}
		return value.Eval(env)
	})
	both.Lines = value.Lines || when.Lines
	return &expr.Compiled{Expr: both, Own: slices.Concat(value.Own, when.Own)}
}

func (ml *moduleLoader) readDefaultValue(t *table, f *model.Field, scope expr.Scope) *expr.Compiled {
	switch key := defaultKey(t); key {
	case "default_first":
		t.forbid("does not go with `default_first`", "default", "default_from")
		return ml.readFirst(t, f, scope)
	case "default_from":
		t.forbid("does not go with `default_from`", "default")
		return ml.value(t, key, scope, f)
	case "default":
		v, err := f.Parse(t.literal(key))
		if err != nil {
			t.fail(key, "`default` %v", err)
		}
		return &expr.Compiled{Expr: model.Constant(v)}
	}
	return nil
}

// readFirst reads the default of a ref that is the oldest record with some value.
func (ml *moduleLoader) readFirst(t *table, f *model.Field, scope expr.Scope) *expr.Compiled {
	match := t.table("default_first")
	if f.Kind != model.Ref || len(match.names()) != 1 {
		t.fail("default_first", "`default_first` is for a ref, and has one field of its model with an expression, as in { product_id = \"product_id\" }")
		return nil
	}
	name := match.names()[0]
	by := ml.field(match, name, f.To, name)
	if by == nil {
		return nil
	}
	c := ml.compile(match, name, scope, by)
	if c == nil {
		return nil
	}
	by.Sought = true
	wanted, reads := c.Expr, append(slices.Clone(c.Reads()), by)
	checkProtection(t, "default_first", reads, f)
	c.Expr = model.NewExpr(reads, func(env model.Env) (any, error) {
		v, err := wanted.Eval(env)
		if v == nil || err != nil {
			return nil, err
		}
		return env.First(by, v)
	})
	c.Lines = wanted.Lines
	return c
}
