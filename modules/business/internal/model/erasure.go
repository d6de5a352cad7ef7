package model

import "slices"

// An Erasure says what happens to records of Model when one of Of is erased. It is
// among the Erasures of both.
type Erasure struct {
	Of, Model *Model

	// Links finds the records: those in which every one of them holds.
	Links []Link

	// When, if set, must be true of a record. It reads no lines.
	When *Expr

	// Set has values that read nothing but the id. Without any, the records stay, and
	// Keep tells people why.
	Set  []Assignment
	Keep string
}

// A Link holds if Field has the value that Source had in the erased record.
type Link struct{ Field, Source *Field }

// Erases reports whether the rule changes its records.
func (e *Erasure) Erases() bool { return len(e.Set) > 0 }

// FindsCopies reports whether the rule compares text, in any case, and not an id.
func (e *Erasure) FindsCopies() bool { return e.Links[0].Source.Name != ID }

// Following lists the rules that erasing a record of m sets off.
func (m *Model) Following() (rules []*Erasure) {
	for i := range m.Erasures {
		if m.Erasures[i].Of == m {
			rules = append(rules, &m.Erasures[i])
		}
	}
	return rules
}

// Erasable reports whether an Erasure sets the field, which says that it can hold a person.
func (f *Field) Erasable() bool {
	return slices.ContainsFunc(f.Model.Erasures, func(e Erasure) bool {
		return slices.ContainsFunc(e.Set, func(a Assignment) bool { return a.Field == f })
	})
}

// IsBlank reports whether the field is empty in r, or has what an erase puts there.
func (f *Field) IsBlank(r Record) bool {
	gives := func(a Assignment) bool {
		if a.Field != f || !a.ReadsOnlyID() {
			return false
		}
		v, err := a.Value.Eval(Env{Record: r})
		return err == nil && v == r[f.Name]
	}
	return r[f.Name] == nil ||
		slices.ContainsFunc(f.Model.Actions, func(a *Action) bool { return a.Erases && slices.ContainsFunc(a.Set, gives) }) ||
		slices.ContainsFunc(f.Model.Erasures, func(e Erasure) bool { return slices.ContainsFunc(e.Set, gives) })
}

// ReadsOnlyID reports whether the value depends on nothing but the id of its record.
func (a Assignment) ReadsOnlyID() bool {
	id := a.Field.Model.Field(ID)
	return !a.Value.Clock && !slices.ContainsFunc(a.Value.Reads(), func(f *Field) bool { return f != id })
}
