package tool

import (
	"context"
	"encoding/json"
)

// A Call is one use of a tool.
type Call struct {
	Caller Caller

	// Args satisfies the tool's schema. Its text is valid UTF-8, and its
	// numbers are json.Number. A provider must not modify it.
	Args map[string]any
}

// Text returns a string argument, or "" if it is absent.
func (c Call) Text(name string) string {
	s, _ := c.Args[name].(string)
	return s
}

// A Step is a provider's decision about a call, and the way to carry it out.
type Step struct {
	// Denial, if set, refuses the call.
	Denial *Denial

	// Writes says that Run may change data. The caller then also waits until
	// the outcome is on disk.
	Writes bool

	Facts Facts

	// Run does the work, at most once, after the decision is on disk. Its
	// context ends when the caller cancels or disconnects.
	Run func(context.Context, Scope) (Result, error)
}

// A Denial refuses a call.
type Denial struct {
	// Rule is one of a fixed set of names, as it labels a metric.
	Rule string

	// Reason names the cause and the way out.
	Reason string
}

// RuleInvalidArguments is the rule for arguments that can't be used.
const RuleInvalidArguments = "invalid_arguments"

// Facts are what the audit log keeps of a call.
type Facts struct {
	// Attempt is the payload of the ATTEMPTED row, and encodes as a JSON
	// object. It must hold no secret. If nil, the argument names are logged.
	Attempt any

	// Intent is the agent's own account of why it calls.
	Intent string

	Tenant, Database string
	StatementType    string
	Tables           []string
}

// Scope is what the gateway hands to a running step.
type Scope struct {
	// AuditID is the id of the recorded decision.
	AuditID string
}

// A Result is the answer to a call that ran.
type Result struct {
	// JSON is a valid, compact JSON object in the provider's own shape. It is
	// spliced into the answer as it is.
	JSON json.RawMessage

	RowsReturned, RowsAffected int64
}

// An Error is a failure that the caller may read, and can often fix. Of any
// other error the caller learns only the audit id.
type Error struct {
	// Class and Message go to the audit log, so they hold no result data.
	Class, Message string

	// Body, if set, is the answer, and encodes as a JSON object. Otherwise the
	// answer is {"status":"error","error":Message,"auditId":…}.
	Body any
}

func (e *Error) Error() string { return e.Message }
