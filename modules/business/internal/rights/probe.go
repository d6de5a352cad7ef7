package rights

import (
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// InputProbes is Probes for the inputs of an action. An input tells if an expression
// reads it together with a field that is kept from the agent, or puts it in a unique one.
func InputProbes(c tool.Caller, a *model.Action, inputs model.Record) (names []string) {
	if !c.IsAgent() || a.Inputs == nil {
		return nil
	}
	kept := func(f *model.Field) bool { return f.Model != a.Inputs && (f.Class.Withheld() || !inGroup(c, f)) }
	check := func(e *model.Expr, target *model.Field) {
		if e == nil || !slices.ContainsFunc(e.Reads(), kept) && (target == nil || !target.Unique || !kept(target)) {
			return
		}
		for _, f := range e.Reads() {
			if f.Model == a.Inputs && inputs[f.Name] != nil && !slices.Contains(names, f.Name) {
				names = append(names, f.Name)
			}
		}
	}
	sets := a.Set
	for _, assert := range a.Asserts {
		check(assert.That, nil)
	}
	for _, effect := range a.Effects {
		check(effect.When, nil)
		sets = slices.Concat(sets, effect.Values, effect.Lines)
	}
	for _, set := range sets {
		check(set.Value, set.Field)
	}
	return names
}
