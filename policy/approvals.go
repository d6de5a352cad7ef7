package policy

import "fmt"

// The rules that make an allowed write wait for a person.
const (
	RuleRowChanges       Rule = "row_changes"
	RuleWholeTableWrites Rule = "whole_table_writes"
	RuleSchemaChanges    Rule = "schema_changes"
	RuleMaxAffectedRows  Rule = "max_affected_rows"
)

type approvals struct{ rowChanges, wholeTableWrites, schemaChanges bool }

// hold returns the rule that holds the statement, if any, and its reason. A
// write to a whole table is a row change too: dropping a WHERE must not be a
// way around a person.
func (d *decision) hold() (Rule, string) {
	var rule Rule
	var action string
	switch a, u := d.policy.approvals, d.usage; {
	case u.OnlyPlans:
		return "", ""
	case a.wholeTableWrites && (u.Unqualified != nil || u.Truncates):
		rule, action = RuleWholeTableWrites, "could change every row of"
	case a.schemaChanges && u.ChangesSchema:
		rule, action = RuleSchemaChanges, "creates, alters, empties or drops"
	case a.rowChanges && u.ChangesRows:
		rule, action = RuleRowChanges, "changes rows of"
	default:
		return "", ""
	}
	return rule, fmt.Sprintf("A person must approve this statement: it %s %s (`approvals.%s`).", action, d.target(), rule)
}

// Count says where the number of rows that a statement changed can be found.
type Count int

// The ways to count.
const (
	// CountNone is a statement to which Limits.MaxAffectedRows doesn't apply.
	CountNone Count = iota
	// CountTag is one whose command tag has the number.
	CountTag
	// CountStatistics is one that changes rows in a CTE or under EXPLAIN ANALYZE.
	// Its command tag leaves those out.
	CountStatistics
)

func (d *decision) count() Count {
	switch u := d.usage; {
	case u.OnlyPlans || !u.ChangesRows || u.Truncates:
		return CountNone
	case u.Target == nil:
		return CountStatistics
	}
	return CountTag
}
