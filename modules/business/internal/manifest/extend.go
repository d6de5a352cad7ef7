package manifest

import (
	"github.com/gatehouse/gatehouse/modules/business/internal/expr"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// declareExtensions adds fields to the models of other modules.
func (ml *moduleLoader) declareExtensions() {
	for _, extension := range ml.root.tables("extend") {
		extension.allow("model", "field", "action", "assert", "on_create", "on_action")
		m := ml.model(extension, "model")
		if m == nil {
			continue
		}
		for _, t := range extension.tables("field") {
			// The model's own module creates records and knows nothing of the field.
			if t.flag("required") && defaultKey(t) == "" {
				t.fail("required", "a field added to `%s` needs a default to be required", m.Name)
			}
			ml.declareField(t, m)
		}
		checkSize(extension, m)
		ml.extensions = append(ml.extensions, declared[*model.Model]{extension, m})
	}
}

// compileExtension adds rules, which follow those that the model has.
func (ml *moduleLoader) compileExtension(t *table, m *model.Model) {
	m.Asserts = append(m.Asserts, ml.readAsserts(t, expr.Scope{Model: m})...)
	if m.Single {
		t.forbid("does not go with a single model, whose record is made at install", "on_create")
	}
	ml.readOnCreate(t.table("on_create"), m)
	for _, on := range t.tables("on_action") {
		on.allow("name", "assert", "set", "effect")
		on.require("name")
		switch a := m.Action(on.text("name")); {
		case a == nil:
			on.fail("name", "`%s` has no action %q", m.Name, on.text("name"))
		case ml.uses(on, "name", a.Name, a.Module):
			ml.readActionRules(on, m, a)
		}
	}
}
