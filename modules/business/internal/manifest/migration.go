package manifest

import "github.com/gatehouse/gatehouse/modules/business/internal/model"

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
		keys = append(keys, "value")
		t.require("field", "value")
		m.To = t.literal("value")
	default:
		return
	}
	t.allow(keys...)
	ml.module.Migrations = append(ml.module.Migrations, m)
}
