package postgres

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/policy"
)

// refuse returns the step of a call that can't run. about says which statement a reason is for.
func (r request) refuse(ctx context.Context, statements []statement, about func(int, string) string, undecided error) (_ tool.Step, refused bool, _ error) {
	if r.facts.Intent == "" {
		return r.deny(tool.RuleInvalidArguments, "intent is blank. Say in one sentence why you run this statement."), true, nil
	}
	for i, st := range statements {
		if st.Rule == policy.RuleScope {
			st.Reason += " " + r.db.whyNoWrite(r.Caller)
		}
		if !st.Allowed {
			step := r.deny(string(st.Rule), about(i, st.Reason))
			if !st.saved {
				step.Denial.Hint = r.nearestTables(ctx, st)
			}
			return step, true, nil
		}
	}
	if undecided != nil {
		return tool.Step{Facts: r.facts}, true, r.db.catalogError(undecided)
	}
	return tool.Step{}, false, nil
}

// nearestTables is for a denial that a wrong name can cause. A name that the policy has is not wrong.
func (r request) nearestTables(ctx context.Context, st statement) string {
	byName := []policy.Rule{policy.RuleTableAccess, policy.RuleTenantScope, policy.RuleColumnMasking, policy.RuleRowFilter}
	if !slices.Contains(byName, st.Rule) || st.ChangesSchema || strings.HasPrefix(st.MatchedRule, "table:") {
		return ""
	}
	// A denial must not wait long for its advice.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return r.db.suggestTables(ctx, r.Caller, st.decision)
}
