package manifest

import (
	"cmp"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/expr"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// declareAction reads all but the rules, which may name other actions.
func (ml *moduleLoader) declareAction(t *table, m *model.Model) {
	t.allow("name", "description", "field", "from", "to", "number", "group", "approval", "destructive", "input", "assert", "set", "effect")
	a := &model.Action{
		Name: t.name("name", reservedActions), Description: t.shownText("description"), Module: ml.module,
		Field: ml.namedField(t, "field", m, model.Select), From: t.texts("from"), To: t.text("to"),
		Number: ml.namedField(t, "number", m, model.Sequence),
		Group:  cmp.Or(ml.group(t, "group"), m.WriteGroup), Approval: t.flag("approval"), Destructive: t.flag("destructive"),
	}
	if tool := m.Name + "__" + a.Name; len(tool) > maxToolName {
		t.fail("name", "the tool name `%s` is longer than %d characters; shorten the action's name", tool, maxToolName)
	}
	if !slices.ContainsFunc([]string{"field", "number", "set", "effect"}, t.has) {
		t.fail("", "the action does nothing; give it `field`, `number`, `set` or an effect")
	}
	for key, f := range map[string]*model.Field{"field": a.Field, "number": a.Number} {
		if f != nil && f.Module != ml.module {
			t.fail(key, "only the module `%s` sets `%s`; run one of its actions with `then`", f.Module.ID, f.Name)
		}
	}
	ml.declareInputs(t, m, a)
	if !t.has("field") {
		t.forbid("needs `field`, the select that moves", "from", "to")
	} else if a.Field != nil {
		linkMove(t, a)
	}
	switch {
	case a.Name == "":
	case m.Action(a.Name) != nil:
		t.fail("name", "`%s` already has an action `%s`", m.Name, a.Name)
	default:
		m.Actions = append(m.Actions, a)
		ml.uncompiled = append(ml.uncompiled, declared[*model.Action]{t, a})
	}
}

// compileActions reads the rules of those that the module has declared for m, once.
func (ml *moduleLoader) compileActions(m *model.Model) {
	ml.uncompiled = slices.DeleteFunc(ml.uncompiled, func(a declared[*model.Action]) bool {
		if m.Action(a.it.Name) != a.it {
			return false
		}
		ml.readActionRules(a.table, m, a.it)
		return true
	})
}

func (ml *moduleLoader) readActionRules(t *table, m *model.Model, a *model.Action) {
	ml.readRules(t, expr.Scope{Model: m, Inputs: a.Inputs}, &a.Rules)
	ml.compiled = append(ml.compiled, a)
}

func linkMove(t *table, a *model.Action) {
	f := a.Field
	if len(a.From) == 0 || a.To == "" {
		t.fail("", "an action that moves `%s` needs `from` and `to`", f.Name)
	}
	for _, key := range []string{"from", "to"} {
		for _, option := range t.texts(key) {
			if !slices.Contains(f.Options, option) {
				t.fail(key, "%q is no option of `%s`, which has %s", option, f.Name, list(f.Options))
			}
		}
	}
	if isProtected(f) {
		t.fail("field", "an action shows whether `%s` had a value of `from`, so the field can't be masked, withheld or restricted", f.Name)
	}
	if f.ReadOnly = true; len(f.Options) > 0 {
		f.Default = model.Constant(f.Options[0])
	}
}
