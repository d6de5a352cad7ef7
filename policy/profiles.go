package policy

import (
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/policyfile"
)

// Profile is the name of a policy from `profiles:`, and empty for a database's base.
func (p *Policy) Profile() string { return p.profile }

// Profiles has those of a base, in the order of the file. Each is a whole policy.
func (p *Policy) Profiles() []*Policy { return slices.Clone(p.profiles) }

// Budgets bound what one person's agents are given in a day. Zero is no bound.
type Budgets = policyfile.Budgets

// Budgets returns the budgets in force. The caller enforces them.
func (p *Policy) Budgets() Budgets { return p.rules.Budgets }

// FiltersRows reports whether the policy has a row filter.
func (p *Policy) FiltersRows() bool { return len(p.rules.RowFilters) > 0 }

// PassesClaims reports whether it has `claims`.
func (p *Policy) PassesClaims() bool { return p.rules.Claims.Passed() }
