package policyfile

import (
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/policy/internal/mask"
	"github.com/gatehouse/gatehouse/policy/internal/rowfilter"
)

// Level is what a policy lets agents do with a table.
type Level string

// The levels, spelled as in the file.
const (
	Deny      Level = "deny"
	Read      Level = "read"
	ReadWrite Level = "read_write"
)

// Rules are the sections of one database, with their defaults filled in. hash
// prints their values, so a type here must not gain a String method, nor a
// nested struct a field.
type Rules struct {
	DefaultLevel Level
	// DropsDefaultDeny is for a profile whose table_access has no default, while the base's is deny.
	DropsDefaultDeny bool
	// Tables has the level of each `table` or `schema.table` that is named.
	Tables     map[string]Level
	Guardrails Guardrails
	Limits     Limits
	Approvals  Approvals
	// TrialsWait is `approvals.trial_runs: false`.
	TrialsWait bool
	UndoDays   int
	// Untrusted is sorted.
	Untrusted []ColumnKey
	// Masks is sorted, with the keys that name a schema before those that don't,
	// so that the first match wins.
	Masks []ColumnMask
	// Functions has the sorted entries of `functions.allow`. Each is
	// `schema.function`, or `function` for any schema, and covers every overload.
	Functions  []string
	Tenant     TenantScope
	Role       string
	SearchPath []string
	// RowFilters has the condition of each `table` or `schema.table` that is named.
	RowFilters map[string]rowfilter.Condition
	Claims     Claims
	Budgets    Budgets
	// SecretTables has the sorted keys of `labels.secret_tables`.
	SecretTables []string
	Diagnostics  bool
	// Reviewed has the columns whose mask is `none`, in the order of Masks.
	Reviewed []ColumnKey
	// WithholdsUnreviewed is `unreviewed_columns: withhold`.
	WithholdsUnreviewed bool
	Notes               Notes
}

// Guardrails refuse kinds of write, whatever the level of the table.
type Guardrails struct {
	BlockUnqualifiedDML bool
	BlockDDL            bool
	BlockDML            bool
}

// Limits bound one statement. Each is positive.
type Limits struct {
	StatementTimeout time.Duration
	LockTimeout      time.Duration
	MaxRows          int
	MaxBytes         int
	// MaxAffectedRows is the most that a write may change without approval.
	MaxAffectedRows int
}

// Approvals say which kinds of write wait for a person.
type Approvals struct{ RowChanges, WholeTableWrites, SchemaChanges bool }

// A ColumnKey is a column as a policy names it. No schema means any schema.
type ColumnKey struct{ Schema, Table, Column string }

// Dotted is "schema.table.column", or "table.column".
func (k ColumnKey) Dotted() string {
	return strings.TrimPrefix(k.Schema+"."+k.Table+"."+k.Column, ".")
}

// A ColumnMask is an entry of `column_masks`.
type ColumnMask struct {
	ColumnKey
	Transform mask.Transform
}

// TenantScope says which column holds the tenant in each table. The zero value
// scopes nothing.
type TenantScope struct {
	Column string
	// Tables maps a key to its column, or to "" if it is exempt. It is nil if the
	// scope is off.
	Tables map[string]string
}

func defaultRules() Rules {
	return Rules{
		DefaultLevel: Read,
		Guardrails:   Guardrails{BlockUnqualifiedDML: true, BlockDDL: true},
		Limits: Limits{
			StatementTimeout: 30 * time.Second,
			LockTimeout:      5 * time.Second,
			MaxRows:          1000,
			MaxBytes:         100_000,
			MaxAffectedRows:  10_000,
		},
	}
}
