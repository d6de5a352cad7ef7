package policy

import (
	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// ErrorRisk says which errors of a running write may quote a value that is masked,
// denied, secret or untrusted. The statement needn't name it: an index, a generated column,
// a check or a trigger reads the whole row.
type ErrorRisk int

// The risks.
const (
	// RiskNone is a read, or a policy that hides nothing.
	RiskNone ErrorRisk = iota
	// RiskElsewhere is a write that reaches such a value only if a trigger, a cascade
	// or a function takes it to another table.
	RiskElsewhere
	// RiskInTarget is a write to a table that has one, or has a rule, whose errors look
	// like the statement's own.
	RiskInTarget
	// RiskInTokens is a statement, a read too, that is given the value of a token. Only its
	// caller knows that. An error can quote the value before any row is read.
	RiskInTokens
)

func (d *decision) errorRisk() ErrorRisk {
	r := d.resolver
	if !r.strict || !d.usage.ChangesRows && !d.usage.ChangesSchema {
		return RiskNone
	}
	for _, a := range d.accesses {
		if a.use != usage.Write && a.use != usage.Alter {
			continue
		}
		// A view needn't show the column.
		for _, name := range r.catalog.appendShown(nil, a.name, map[Name]bool{}) {
			if r.catalog.relation(name).HasRules || r.protects(name) {
				return RiskInTarget
			}
		}
	}
	return RiskElsewhere
}

// protects reports whether a relation is denied, filtered or secret, or shows a masked or a labelled column.
func (r *resolver) protects(name Name) bool {
	return r.effective(name).level == Deny || r.filters.reach(name) || r.secretIn(name) != "" ||
		r.shapes.origins(name).of(lineage.All) != "" || r.labelsOf(name).of(lineage.All) != ""
}
