// Package policy decides whether an SQL statement may run: (policy, catalog,
// statement) → verdict. It does no I/O. The SQL provider loads a File and a
// Catalog, calls Decide for each statement, and runs only Verdict.SQL.
//
// Every value here is immutable once built and safe for concurrent use.
package policy

import (
	"sync"
	"sync/atomic"
	"time"
)

// Level is what a policy lets agents do with a table.
type Level string

// The levels, spelled as in the policy file.
const (
	Deny      Level = "deny"
	Read      Level = "read"
	ReadWrite Level = "read_write"
)

func (l Level) below(other Level) bool {
	return l != other && (l == Deny || other == ReadWrite)
}

// Guardrails refuse kinds of write, whatever the level of the table.
type Guardrails struct {
	BlockUnqualifiedDML bool
	BlockDDL            bool
	BlockDML            bool
}

// Limits bound one statement. Each is positive. Decide writes MaxRows into a
// read; the caller enforces them all while it runs the statement.
type Limits struct {
	StatementTimeout time.Duration
	LockTimeout      time.Duration
	MaxRows          int
	MaxBytes         int
	// MaxAffectedRows is the most that a write may change without approval.
	MaxAffectedRows int
}

// Policy holds the rules of one database.
type Policy struct {
	defaultLevel Level
	tables       map[string]Level
	guardrails   Guardrails
	limits       Limits
	approvals    approvals
	untrusted    []columnKey // sorted
	masks        masks
	functions    allowedFunctions
	tenant       tenantScope
	role         string
	searchPath   []string

	// large is held while a large statement is decided. A file's policies share it.
	large *sync.Mutex
	// resolver keeps the levels worked out for the catalog seen last.
	resolver atomic.Pointer[resolver]
}

// DefaultLevel is the level of a table that the policy doesn't name.
func (p *Policy) DefaultLevel() Level { return p.defaultLevel }

// Guardrails returns the guardrails in force.
func (p *Policy) Guardrails() Guardrails { return p.guardrails }

// Limits returns the limits in force.
func (p *Policy) Limits() Limits { return p.limits }

// Role is the database role that statements run as, or empty for the one that
// the connection has.
func (p *Policy) Role() string { return p.role }

func defaultPolicy(large *sync.Mutex) *Policy {
	return &Policy{
		large:        large,
		defaultLevel: Read,
		guardrails:   Guardrails{BlockUnqualifiedDML: true, BlockDDL: true},
		limits: Limits{
			StatementTimeout: 30 * time.Second,
			LockTimeout:      5 * time.Second,
			MaxRows:          1000,
			MaxBytes:         100_000,
			MaxAffectedRows:  10_000,
		},
	}
}
