package manifest

import (
	"github.com/gatehouse/gatehouse/modules/business/internal/expr"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// readMigration checks only the form. The names are those of an earlier version,
// which only an upgrade has at hand.
func (ml *moduleLoader) readMigration(t *table) {
	t.require("op")
	m := model.Migration{
		Version: t.text("version"), Model: t.name("model", reservedModels), Line: t.at.Line,
		Op: choice(t, "op", model.Rename, model.Drop, model.MapOption, model.Fill),
	}
	if version := t.version(); version != nil && ml.version != nil && version.GreaterThan(ml.version) {
		t.fail("version", "the migration is for %s, and the module is only at %s", version, ml.version)
	}
	if t.has("field") {
		m.Field = t.name("field", reservedFields)
	}
	keys := []string{"version", "op", "model", "field"}
	switch m.Op {
	case model.Drop:
	case model.Rename:
		keys = append(keys, "to")
		m.To = t.name("to", "")
	case model.MapOption:
		keys = append(keys, "from", "to")
		t.require("field", "from", "to")
		m.From, m.To = t.text("from"), t.text("to")
	case model.Fill:
		keys = append(keys, "value", "value_from", "when")
		if t.require("field"); t.has("value_from") {
			t.forbid("does not go with `value_from`", "value")
			m.Value = ml.readFillValue(t)
		} else {
			t.require("value")
			t.forbid("needs `value_from`", "when")
			m.To = t.literal("value")
		}
	default:
		return
	}
	t.allow(keys...)
	ml.module.Migrations = append(ml.module.Migrations, m)
}

// readFillValue gives nil for a bad expression.
func (ml *moduleLoader) readFillValue(t *table) *model.Expr {
	if m := ml.model(t, "model"); m != nil {
		if f := ml.namedField(t, "field", m); f != nil {
			scope := expr.Scope{Model: m}
			if c := ml.onlyWhen(t, "when", scope, f, ml.value(t, "value_from", scope, f)); c != nil {
				return c.Expr
			}
		}
	}
	return nil
}
