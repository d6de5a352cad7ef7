// Package policy decides whether an SQL statement may run: (policy, catalog,
// statement) → verdict. It does no I/O. The SQL provider loads a File and a
// Catalog, calls Decide for each statement, and runs only Verdict.SQL.
//
// Every value here is immutable once built and safe for concurrent use.
package policy

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gatehouse/gatehouse/policy/internal/mask"
	"github.com/gatehouse/gatehouse/policy/internal/policyfile"
)

// Level is what a policy lets agents do with a table.
type Level = policyfile.Level

// The levels, spelled as in the policy file.
const (
	Deny      Level = policyfile.Deny
	Read      Level = policyfile.Read
	ReadWrite Level = policyfile.ReadWrite
)

// Guardrails refuse kinds of write, whatever the level of the table.
type Guardrails = policyfile.Guardrails

// Limits bound one statement. Each is positive. Decide writes MaxRows into a
// read; the caller enforces them all while it runs the statement.
type Limits = policyfile.Limits

// MaskKeySetting must hold a secret, for the length of the transaction, when a
// verdict has NeedsMaskKey.
const MaskKeySetting = mask.KeySetting

// Policy holds the rules of one database: its base, or one of its profiles.
type Policy struct {
	rules    policyfile.Rules
	profile  string
	profiles []*Policy
	// attributes are those that its row filters read.
	attributes []attribute

	// large is held while a large statement is decided. A file's policies share it.
	large *sync.Mutex
	// resolver keeps the levels worked out for the catalog seen last.
	resolver atomic.Pointer[resolver]
}

// DefaultLevel is the level of a table that the policy doesn't name.
func (p *Policy) DefaultLevel() Level { return p.rules.DefaultLevel }

// Guardrails returns the guardrails in force.
func (p *Policy) Guardrails() Guardrails { return p.rules.Guardrails }

// Limits returns the limits in force.
func (p *Policy) Limits() Limits { return p.rules.Limits }

// TrialRuns is false if a held write is tried only when its approver asks for that.
func (p *Policy) TrialRuns() bool { return !p.rules.TrialsWait }

// KeepUndo is how long the images of a write are kept, or 0 if they are not.
func (p *Policy) KeepUndo() time.Duration { return time.Duration(p.rules.UndoDays) * 24 * time.Hour }

// Role is the database role that statements run as, or empty for the one that
// the connection has.
func (p *Policy) Role() string { return p.rules.Role }

// SearchPath has the schemas of the section search_path, which may include
// "$user". It is nil if the policy has none.
func (p *Policy) SearchPath() []string { return slices.Clone(p.rules.SearchPath) }
