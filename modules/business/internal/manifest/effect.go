package manifest

import (
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/expr"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// A trigger says that an effect of one set of rules runs another.
type trigger struct {
	effect   *table
	from, to *model.Rules
}

func (ml *moduleLoader) readEffect(t *table, scope expr.Scope, rules *model.Rules) model.Effect {
	source := scope.Model
	t.allow("when", "create", "update", "set", "lines", "each_line", "then", "with")
	e := model.Effect{EachLine: t.flag("each_line")}
	if (e.EachLine || t.has("lines")) && source.Lines == nil {
		t.fail("", "`each_line` and `lines` need lines, and `%s` has none", source.Name)
		return e
	}
	scope.Line = e.EachLine
	if e.When = ml.condition(t, "when", scope); e.When != nil {
		checkEffectConditions(t, "when", e.When.Reads()...)
	}
	switch {
	case t.has("create") == t.has("update"):
		t.fail("", "an effect needs either `create`, a model, or `update`, a ref field")
	case t.has("create"):
		ml.readCreate(t, &e, scope, rules)
	default:
		ml.readUpdate(t, &e, source)
	}
	if e.Target == nil {
		return e
	}
	e.Values = ml.readAssignments(t.table("set"), scope, e.Target)
	if t.has("then") {
		ml.readThen(t, &e, scope, rules)
	} else {
		t.forbid("needs `then`, the action that takes these inputs", "with")
	}
	return e
}

func (ml *moduleLoader) readThen(t *table, e *model.Effect, scope expr.Scope, rules *model.Rules) {
	if e.Then = e.Target.Action(t.text("then")); e.Then == nil {
		t.fail("then", "`%s` has no action %q", e.Target.Name, t.text("then"))
		return
	}
	ml.uses(t, "then", e.Then.Name, e.Then.Module)
	ml.triggers = append(ml.triggers, trigger{t, rules, &e.Then.Rules})
	if e.Then.Inputs == nil {
		t.forbid("needs an action that has inputs", "with")
		return
	}
	e.With = ml.readAssignments(t.table("with"), scope, e.Then.Inputs)
	ml.thens = append(ml.thens, declared[*model.Model]{t, e.Then.Inputs})
}

func (ml *moduleLoader) readCreate(t *table, e *model.Effect, scope expr.Scope, rules *model.Rules) {
	if e.Target = ml.model(t, "create"); e.Target == nil {
		return
	}
	if e.Target.Single {
		t.fail("create", "`%s` is single, so it has its record already", e.Target.Name)
	}
	ml.triggers = append(ml.triggers, trigger{t, rules, &e.Target.OnCreate})
	ml.creates = append(ml.creates, declared[*model.Model]{t, e.Target})
	switch lines := e.Target.Lines; {
	case !t.has("lines"):
	case lines == nil || e.EachLine:
		t.fail("lines", "`lines` needs a target that has lines, and does not go with `each_line`")
	default:
		t.table("lines").forbid("is filled with the new record", lines.Parent.Name)
		scope.Line = true
		e.Lines = ml.readAssignments(t.table("lines"), scope, lines)
		ml.triggers = append(ml.triggers, trigger{t, rules, &lines.OnCreate})
	}
}

func (ml *moduleLoader) readUpdate(t *table, e *model.Effect, source *model.Model) {
	t.forbid("goes only with `create`", "lines")
	if e.EachLine {
		source = source.Lines
	}
	if e.EachLine && t.text("update") == "line" {
		e.Via, e.Target = source.Field(model.ID), source
		return
	}
	if e.Via = ml.namedField(t, "update", source, model.Ref); e.Via != nil {
		e.Target = e.Via.To
		checkEffectConditions(t, "update", e.Via)
	}
}

// checkEffectConditions covers fields that choose whether or where an effect writes,
// which shows in the target whatever is assigned.
func checkEffectConditions(t *table, key string, fields ...*model.Field) {
	for _, f := range fields {
		if isProtected(f) {
			t.fail(key, "the effect would show what is in `%s.%s`, which is masked, withheld or restricted; decide by another field", f.Model.Name, f.Name)
		}
	}
}

// checkCreates refuses an effect that could never create its record, or run its action.
func (ml *moduleLoader) checkCreates() {
	for _, then := range ml.thens {
		checkComplete(then.table, "with", then.it, nil)
	}
	for _, c := range ml.creates {
		checkComplete(c.table, "set", c.it, nil)
		if lines := c.it.Lines; lines != nil && c.has("lines") {
			checkComplete(c.table, "lines", lines, lines.Parent)
		}
	}
}

func checkComplete(t *table, key string, target *model.Model, implied *model.Field) {
	for _, f := range target.Fields {
		filled := f.ReadOnly || f.Default != nil || f == implied ||
			slices.ContainsFunc(target.OnCreate.Set, func(a model.Assignment) bool { return a.Field == f })
		if f.Required && !filled && !t.table(key).has(f.Name) {
			t.fail(key, "`%s` needs `%s`, which `%s` requires", key, f.Name, target.Name)
		}
	}
}

// checkTriggers refuses effects that lead back to themselves.
func (ml *moduleLoader) checkTriggers() {
	next := map[*model.Rules][]trigger{}
	for _, t := range ml.triggers {
		next[t.from] = append(next[t.from], t)
	}
	running := map[*model.Rules]bool{}
	var visit func(*model.Rules)
	visit = func(rules *model.Rules) {
		if _, seen := running[rules]; seen {
			return
		}
		running[rules] = true
		for _, t := range next[rules] {
			if running[t.to] {
				t.effect.fail("", "the effect leads back to itself, and would never end")
			}
			visit(t.to)
		}
		running[rules] = false
	}
	for _, t := range ml.triggers {
		visit(t.from)
	}
}
