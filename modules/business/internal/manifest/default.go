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
	wanted, reads := c.Expr, append(slices.Clone(c.Reads()), by)
	checkProtection(t, "default_first", reads, f)
	c.Expr = model.NewExpr(reads, func(env model.Env) (any, error) {
		v, err := wanted.Eval(env)
		if v == nil || err != nil {
			return nil, err
		}
		return env.First(by, v)
	})
	return c
}
