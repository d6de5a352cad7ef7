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

	// Vault restores the mask tokens in Args. It serves until Prepare returns.
	Vault Vault

	// BaseURL is the gateway's address, for a link in a Denial.
	BaseURL string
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

	// Hold, if set, makes an agent's write wait for a person. A person's own
	// call is never held.
	Hold *Hold

	// Writes says that Run may change data. The caller then also waits until
	// the outcome is on disk. Any write may be held, so it should have a Preview.
	// Hold and InStore each imply it.
	Writes bool

	// InStore says that the write goes only to the gateway's own store. Run then
	// gets a transaction, which also records the outcome and settles the plan,
	// and which an error rolls back.
	InStore bool

	// Approvers are the groups whose holders may decide about the write. The
	// default is the groups that may call the tool.
	Approvers []string

	// Attributes are those of the caller's that the write uses. A plan is bound to
	// them, and to Facts.Profile.
	Attributes map[string]string

	// Untrusted names the source of outsiders' text that the answer or an error
	// may carry. The caller's credential is contained before either leaves.
	Untrusted string

	// Secret names a secret table that the step reads. The caller's credential is
	// contained as for Untrusted, with a mark of its own.
	Secret string

	// Budget, if set, counts and bounds what an agent is given.
	Budget *Budget

	Facts Facts

	// Preview works out what Run would do, for the approver, and leaves nothing
	// changed. An error refuses the call at once.
	//
	// A retry of an approved call must find its plan. So what depends on the
	// data, such as a record's state, is checked here and in Run, not in Prepare.
	Preview func(context.Context) (Effect, error)

	// Trial, if set, is called in place of Preview. It is for a preview that does the
	// write and rolls it back, which may leave traces. It may put that off with
	// Effect.AwaitsTrial, unless an approver starts it. An approval doesn't repeat
	// it, so only Run checks the effect.
	Trial func(context.Context, TrialStarter) (Effect, error)

	// Run does the work, at most once, after the decision is on disk. Its
	// context ends when the caller cancels or disconnects, or its credential ends.
	Run func(context.Context, Scope) (Result, error)
}

// A Denial refuses a call.
type Denial struct {
	// Rule is one of a fixed set of names, as it labels a metric.
	Rule string

	// Reason names the cause and the way out.
	Reason string

	// Hint, if set, is advice for the caller that is no part of the decision, and is not logged.
	Hint string

	// Problems, if set, are Reason taken apart.
	Problems []Problem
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

	// Profile names the rules that the call runs under, unless they are the usual ones.
	Profile string
}

// Scope is what the gateway hands to a running step.
type Scope struct {
	// AuditID is the id of the recorded decision.
	AuditID string

	// BaseURL is the gateway's address, for a link that a person opens.
	BaseURL string

	// Approval is set if the step runs as an approved plan.
	Approval *Approval

	// Tx is the *store.Tx of a step that is InStore.
	Tx Transaction

	// Journal is set for a write.
	Journal Journal
}

// A Transaction stands for *store.Tx, which this package can't import.
type Transaction interface {
	Exec(ctx context.Context, query string, args ...any) (int64, error)
}

// A Result is the answer to a call that ran.
type Result struct {
	// JSON is a valid, compact JSON object in the provider's own shape. It is
	// spliced into the answer as it is. Empty stands for {}.
	JSON json.RawMessage

	// Personal marks the personal values in JSON, in order, whoever calls. The
	// gateway masks them for those who must not read them.
	Personal []Span

	// Blocks, if set, is the JSON Pointer of a list of MCP content blocks in JSON, such as
	// "/content". An MCP client also gets its images, audio, resources and resource links
	// as blocks of their own. They are read from the JSON once that is masked.
	Blocks string

	// Untrusted is Step.Untrusted for a provider that knows only afterwards.
	// It counts beside an error too.
	Untrusted string

	// Secret is the same for Step.Secret.
	Secret string

	// Budget is for Tool.Recall, which gets the step's and returns today's.
	Budget *Budget

	// Link is a secret path on this gateway, such as a set-up link. It is shown
	// once to the person who ran or approved the call, and never to an agent.
	Link string

	// Rules identifies those under which JSON was made, for Tool.Recall. A result that
	// has it is withheld from an agent that has since lost the tool.
	Rules string

	RowsReturned, RowsAffected int64

	// RecordIDs tell the audit log which records a write was about. They hold no
	// personal data.
	RecordIDs []string

	// Erased counts only for a write that is InStore.
	Erased *Erasure
}

// An Erasure has the gateway forget what it keeps of records that a write erases.
type Erasure struct {
	// RecordIDs finds the plans whose Effect names one. Those that wait are cancelled.
	RecordIDs []string

	// AuditIDs are those of the writes that changed the records. Their plans are
	// emptied too, and they can no longer be undone.
	AuditIDs []string
}

// An Error is a failure that the caller may read, and can often fix. Of any
// other error the caller learns only the audit id.
type Error struct {
	// Class and Message go to the audit log, so they hold no result data.
	Class, Message string

	// Body, if set, is the answer, and encodes as a JSON object. Otherwise the
	// answer is {"status":"error","error":Message}. The gateway adds auditId.
	Body any

	// Blocks is Result.Blocks for the Body.
	Blocks string

	// Problems, if set, are Message taken apart. Those of a ClassConflict say what
	// differs. They may name rows and values, as only a person who decides gets them.
	Problems []Problem

	// Locked says that another transaction holds the data, so the same call may
	// succeed shortly. An approver is then told to try again, not to reject.
	Locked bool
}

func (e *Error) Error() string { return e.Message }

// The classes of Error that the gateway acts on. Any other class says that the
// call failed, and changed nothing.
const (
	// ClassConflict is data that is no longer as the caller or the approver saw
	// it. Nothing was changed, and a plan keeps waiting.
	ClassConflict = "conflict"

	// ClassUnavailable is a system that the call did not reach. A plan keeps waiting.
	ClassUnavailable = "unavailable"

	// ClassStale is a step whose decision rested on something that has changed
	// since. Nothing was changed, and the gateway prepares the call again.
	ClassStale = "stale"

	// ClassCancelled is a step that stopped when its context ended, and changed nothing.
	ClassCancelled = "cancelled"

	// ClassUncertain is a write that may or may not have been applied. Any error
	// of a write that is not InStore counts as this, unless it is an *Error or a *Hold.
	ClassUncertain = "outcome_unknown"
)
