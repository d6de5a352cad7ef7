package policy

import (
	"github.com/gatehouse/gatehouse/policy/internal/mask"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// Rule names the check that denied or held a statement.
type Rule string

// The rules, in the order in which they are checked.
const (
	RuleParseError         Rule = "parse_error"
	RuleMultiStatement     Rule = "multi_statement"
	RuleScope              Rule = "scope"
	RuleTableAccess        Rule = "table_access"
	RuleTenantScope        Rule = "tenant_scope_missing"
	RuleDangerousStatement Rule = "dangerous_statement"
	RuleColumnMasking      Rule = "column_masking"
	RuleRowFilter          Rule = "row_filter"
	RuleReadOnlyDatabase   Rule = "read_only_database"
)

// Request is a statement and what its sender may do.
type Request struct {
	SQL string
	// MayWrite is false for a caller that is read-only, or holds only a read group.
	MayWrite bool
	// Tenant is the value that tenant scope requires.
	Tenant string
	// Params are the decoded JSON values of $1 and so on, on which a comparison with a `token`
	// column depends. Without them, each is taken for a token.
	Params *[]any
}

func (r Request) params() []any {
	if r.Params == nil {
		return nil
	}
	return *r.Params
}

// Verdict is the decision on one statement. The zero value denies. Verdicts may
// share their slices, so don't change those.
type Verdict struct {
	Allowed bool
	// Rule is empty when the statement is allowed.
	Rule Rule
	// Reason is for the agent. A denial names the object and the edit that
	// would allow it.
	Reason string
	// Hold is set if an allowed write must wait for a person. Reason says why.
	Hold Rule
	// Untrusted is a labelled column that an allowed statement reads, as
	// "schema.table.column".
	Untrusted string
	// Secret is a table of `labels.secret_tables` that an allowed statement reads, as "schema.table".
	Secret string
	// ReturnsRows is false for an allowed statement whose answer is only a count.
	ReturnsRows bool
	// ComparesMasked is a masked column by which an allowed statement filters, joins,
	// orders or groups.
	ComparesMasked string
	// Withheld has the columns that are NULL in a `*` or a whole row of an allowed statement
	// that returns rows, as "schema.table.column".
	Withheld []string
	// ErrorRisk says which errors of an allowed write must not be shown.
	ErrorRisk ErrorRisk
	// MatchedRule is "default:<level>", "table:<key>→<level>" or a rule's name.
	MatchedRule string
	// StatementType is the leading verb in upper case: SELECT (VALUES and TABLE
	// too), INSERT, UPDATE, DELETE, MERGE, EXPLAIN, CREATE, DROP, SET and so on.
	// It is empty if the text is not one statement.
	StatementType string
	// Tables lists the relations that the statement names, as "schema.name",
	// sorted and without repeats.
	Tables []string
	// Beneath lists the others whose rows it reaches through those: what a view
	// reads, and the parents of a partition.
	Beneath []string
	// Writes is false if the statement belongs in a READ ONLY transaction. Row
	// locks and schema changes count as writes.
	Writes bool
	// Count says how to hold an allowed write to Limits.MaxAffectedRows.
	Count Count
	// ChangesForeignTable says that a statement with CountStatistics changes rows which
	// those don't cover.
	ChangesForeignTable bool
	// Target is the relation whose rows a statement with CountTag changes.
	Target Name
	// Targets has the writes that an allowed statement runs, unless it changes the schema.
	Targets []Write
	// CallsVolatile says that it may call a volatile function of the database's own.
	CallsVolatile bool
	// ChangesSchema means that the catalog is stale once the statement has run.
	ChangesSchema bool
	// UnknownName means that the catalog lacks a relation or a function that
	// the statement names, so it was decided by its name alone. Reload the catalog, decide once
	// more, and accept that second verdict. It is never set without a catalog.
	UnknownName bool
	// Fingerprint is the same for statements that differ only in constants,
	// spacing, comments and keyword case. It is for the audit log, never a key.
	Fingerprint string
	// SQL is the text to run, with masks and row filters written in, set only if the statement is allowed. A read is
	// capped at MaxRows+1 rows, so that one row too many shows truncation. The
	// caller must still stop reading there: EXPLAIN and RETURNING have no cap.
	SQL string
	// Masked says that SQL has masks written in.
	Masked bool
	// NeedsMaskKey says that SQL reads MaskKeySetting.
	NeedsMaskKey bool
	// Tokens is set for an allowed statement if the policy has the mask `token`.
	Tokens *Tokens
	// Filtered says that SQL has row filters written in. Attributes are those that it
	// needs, for these or for claims: see WithAttributes and Policy.Settings.
	Filtered   bool
	Attributes []string
	// LeadsWithCheck says that the first result column of SQL is not the sender's. It
	// checks the rows that are written, and so do ChecksAfter, which must run after SQL in
	// its transaction. IsOutsideFilter knows their error.
	LeadsWithCheck bool
	ChecksAfter    []string
	// Unanalyzed says that SQL only plans an EXPLAIN ANALYZE, which would count hidden rows.
	Unanalyzed bool
	// Relies has the definitions that must be unchanged when SQL runs.
	Relies Dependencies
	// LogSQL is the text to record: the request's, without any password, and with
	// U+FFFD for a NUL or invalid UTF-8.
	LogSQL string

	edited syntax.Edited
	lookup lookup
	// returning is set with Targets.
	returning syntax.Returning
	// check is the value that SQL leads with.
	check string
	// changes has what a statement with CountStatistics may do to each table.
	changes map[Name]usage.Change
	// parameters lift the hold for masked rows, if each is a mask. unheld is what then remains.
	parameters []mask.Parameter
	unheld     outcome
}

// Position turns the position of an error in SQL into one in the request's text.
func (v Verdict) Position(position int) int { return v.edited.Position(position) }
