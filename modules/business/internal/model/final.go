package model

import (
	"slices"
	"strings"
)

// AlwaysFrozen reports whether each record is frozen from the start.
func (m *Model) AlwaysFrozen() bool {
	return m.Frozen != nil && strings.TrimSpace(m.Frozen.Source) == "true" || m.Parent != nil && m.Parent.To.AlwaysFrozen()
}

// MayFinalize reports whether an action of the model may take a number or freeze a
// record, itself or by its effects.
func (m *Model) MayFinalize(a *Action) bool { return visitedRules{}.action(m, a) }

// visitedRules ends a search through effects that lead back to themselves.
type visitedRules map[*Rules]bool

func (seen visitedRules) action(m *Model, a *Action) bool {
	return a.Number != nil || a.Field != nil && m.mayFreeze(Assignment{Field: a.Field}) || seen.rules(m, &a.Rules)
}

func (seen visitedRules) rules(m *Model, r *Rules) bool {
	if seen[r] {
		return false
	}
	seen[r] = true
	return slices.ContainsFunc(r.Set, m.mayFreeze) || slices.ContainsFunc(r.Effects, func(e Effect) bool {
		to := e.Target
		return slices.ContainsFunc(e.Values, to.mayFreeze) || e.Then != nil && seen.action(to, e.Then) ||
			e.Via == nil && (to.AlwaysFrozen() || slices.ContainsFunc(to.Fields, (*Field).NumberedAtCreate) || seen.rules(to, &to.OnCreate))
	})
}

// mayFreeze takes any computed field to depend on what is set.
func (m *Model) mayFreeze(set Assignment) bool {
	return m.Frozen != nil && slices.ContainsFunc(m.Frozen.Reads(), func(f *Field) bool { return f == set.Field || f.Computed != nil })
}

// NumberedAtCreate reports whether f is a sequence that no action numbers.
func (f *Field) NumberedAtCreate() bool {
	return f.Kind == Sequence && !slices.ContainsFunc(f.Model.Actions, func(a *Action) bool { return a.Number == f })
}
