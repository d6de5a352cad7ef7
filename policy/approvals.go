package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/assign"
	"github.com/gatehouse/gatehouse/policy/internal/mask"
)

// The rules that make an allowed write wait for a person.
const (
	RuleRowChanges       Rule = "row_changes"
	RuleWholeTableWrites Rule = "whole_table_writes"
	RuleSchemaChanges    Rule = "schema_changes"
	RuleMaxAffectedRows  Rule = "max_affected_rows"
	RuleMaskedRows       Rule = "masked_rows"
)

// hold returns the rule that holds the statement, if any, and its reason. A
// write to a whole table is a row change too: dropping a WHERE must not be a
// way around a person.
func (d *decision) hold() (Rule, string) {
	var rule Rule
	var action string
	switch a, u := d.policy.rules.Approvals, d.usage; {
	case u.OnlyPlans:
		return "", ""
	case a.WholeTableWrites && (u.Unqualified != nil || u.Truncates):
		rule, action = RuleWholeTableWrites, "could change every row of"
	case a.SchemaChanges && u.ChangesSchema:
		rule, action = RuleSchemaChanges, "creates, alters, empties or drops"
	case a.RowChanges && u.ChangesRows:
		rule, action = RuleRowChanges, "changes rows of"
	default:
		return "", ""
	}
	return rule, fmt.Sprintf("A person must approve this statement: it %s %s (`approvals.%s`).", action, d.target(), rule)
}

// An outcome is the part of a verdict that a hold sets.
type outcome struct {
	hold            Rule
	reason, matched string
}

// heldForMasks holds a write whose masks may make it choose other rows than its
// text says. Another rule that holds it keeps its name.
func (v Verdict) heldForMasks(rewritten mask.Result) Verdict {
	column := rewritten.Misleads
	if column == "" && len(rewritten.Parameters) == 0 {
		return v
	} else if column == "" {
		column = rewritten.Parameters[0].Column
		v.parameters, v.unheld = rewritten.Parameters, outcome{v.Hold, v.Reason, v.MatchedRule}
	}
	why := fmt.Sprintf("chooses rows by the masked column `%s`. It compares masked values, not the real ones, "+
		"so it may change other rows than its text says. Check the rows.", column)
	if v.Hold == "" {
		v.Reason = "A person must approve this statement: it " + why
	} else {
		v.Reason += " It also " + why
	}
	v.Hold = cmp.Or(v.Hold, RuleMaskedRows)
	v.MatchedRule = string(v.Hold)
	return v
}

// WithParams takes the decoded JSON values of a statement's parameters. A write
// that compares them with a masked column is held, unless they are that mask's output.
func (v Verdict) WithParams(params []any) Verdict {
	if len(v.parameters) > 0 && !slices.ContainsFunc(v.parameters, func(p mask.Parameter) bool {
		return p.Number < 1 || p.Number > len(params) || !p.Fits(params[p.Number-1])
	}) {
		v.Hold, v.Reason, v.MatchedRule = v.unheld.hold, v.unheld.reason, v.unheld.matched
	}
	if slices.ContainsFunc(params, func(param any) bool { text, _ := param.(string); return assign.MayMeanTime(text) }) {
		v.Targets = withTimes(v.Targets)
	}
	return v
}
