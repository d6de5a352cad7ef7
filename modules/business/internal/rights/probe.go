package rights

import (
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// InputProbes is Probes for the inputs of an action. An input tells if an expression
// reads it together with a field that is kept from the agent, or puts it in a unique one.
func InputProbes(c tool.Caller, a *model.Action, inputs model.Record) (names []string) {
	for _, f := range a.InputFields() {
		if c.IsAgent() && inputs[f.Name] != nil && (probe{c, inputs, a, map[*model.Field]bool{}}).tells(a, f) {
			names = append(names, f.Name)
		}
	}
	return names
}

// A probe follows one input of called, also into the actions that it is handed to.
type probe struct {
	caller tool.Caller
	given  model.Record
	called *model.Action
	seen   map[*model.Field]bool
}

// kept is true for an input too, unless the agent gave it: its default may be withheld.
func (p probe) kept(f *model.Field) bool {
	known := p.seen[f] || f.Model == p.called.Inputs && (p.given[f.Name] != nil || f.Default == nil)
	return !known && (f.Class.Withheld() || !inGroup(p.caller, f))
}

func (p probe) tells(a *model.Action, input *model.Field) bool {
	if p.seen[input] {
		return false
	}
	p.seen[input] = true
	reads := func(e *model.Expr) bool { return e != nil && slices.Contains(e.Reads(), input) }
	compares := func(e *model.Expr) bool { return reads(e) && slices.ContainsFunc(e.Reads(), p.kept) }
	stores := func(set model.Assignment) bool {
		return compares(set.Value) || reads(set.Value) && set.Field.Unique && p.kept(set.Field)
	}
	return slices.ContainsFunc(a.Asserts, func(rule model.Assert) bool { return compares(rule.That) }) ||
		slices.ContainsFunc(a.Set, stores) ||
		slices.ContainsFunc(a.Effects, func(e model.Effect) bool {
			return compares(e.When) || slices.ContainsFunc(slices.Concat(e.Values, e.Lines, e.With), stores) ||
				slices.ContainsFunc(e.With, func(set model.Assignment) bool { return reads(set.Value) && p.tells(e.Then, set.Field) })
		})
}
