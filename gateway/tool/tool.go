// Package tool is the contract between the gateway and its providers.
//
// A provider describes tools, decides about calls and runs them. The gateway
// does the rest: it authenticates, hides what a caller may not use, validates
// the arguments, and has the decision on disk before Step.Run starts.
package tool

import (
	"context"
	"encoding/json"
)

// A Provider offers tools.
type Provider interface {
	// Name labels the provider's metrics.
	Name() string

	// Catalog returns what the provider offers now. The gateway asks again
	// after every store.Tx.Invalidate, and once a minute, so this is also where a
	// provider picks up what another process changed. It returns the same
	// pointer while nothing has changed, and never modifies one it returned.
	// After an error, the gateway goes on without the provider, and asks again.
	Catalog(ctx context.Context) (*Catalog, error)
}

// A Catalog is everything that one provider offers.
type Catalog struct {
	Tools  []*Tool
	Groups []Group

	// Instructions tell a model how the tools fit together. A caller gets
	// them if it sees at least one of the tools.
	Instructions string

	// InstructionsFor, if set, is called in place of Instructions. Like Tailor, it
	// depends only on the caller's rights.
	InstructionsFor func(Caller) string
}

// A Group is a right that people and credentials hold, named module.role.
type Group struct {
	Name string

	// Description says in plain words what a holder may do.
	Description string

	// Includes names every other group whose rights come with this one.
	Includes []string

	// Sensitive groups start unticked where a person hands over rights. A
	// manifest can't ask for that.
	Sensitive bool `toml:"-"`

	// ByName says that holding the group chooses other rules, rather than more rights.
	// An administrator may hand it to an agent, and has it only if it was given by name.
	ByName bool `toml:"-"`

	// Note says how a choice among ByName groups works. Forms list the groups that share
	// it together, in the provider's order, and mark the first ticked one that gives a read tool.
	Note string `toml:"-"`
}

// Kind says what a tool can do to data. It yields the MCP annotations.
type Kind int

// The zero Kind is invalid, so that no tool is read-only by omission.
const (
	Read        Kind = iota + 1 // changes nothing
	Write                       // adds or changes data
	Destructive                 // may remove data
)

// Access says who may call a tool. To everyone else, it does not exist.
type Access struct {
	// Groups admits a caller that holds any of them. It must not be empty.
	Groups []string

	// Kind hides every tool but Read from a read-only credential.
	Kind Kind
}

// A Tool is one operation that an agent can call.
type Tool struct {
	Name, Title, Description string

	// Input is the JSON Schema of the arguments.
	Input json.RawMessage

	// ListedInput, if set, is a shorter Input for tools/list, for a provider with many
	// tools. It has the same arguments and accepts all that Input does. It may leave out
	// bounds, and hints that the provider's instructions give. Calls are checked against Input.
	ListedInput json.RawMessage

	// Advise, if set, adds the provider's own findings to the refusal of
	// arguments that break the schema, so that one refusal names every fault. It
	// may meet any shape of JSON, and repeats no value.
	Advise func(Call) []string

	// NullIsAbsent has members that are null left out of the arguments, at any
	// depth, so that the schema can give each one plain type.
	NullIsAbsent bool

	Access Access

	// OpenWorld tells clients that the tool reaches beyond the data that the
	// gateway knows.
	OpenWorld bool

	// Egress says that outsiders see the arguments, as those of a web search. A contained
	// credential's call is then held even if it only reads, and the approver sees them.
	// So only Step.Run may send them anywhere.
	Egress bool

	// Document marks a Read tool named MODEL__pdf that takes an id, and answers with a
	// recordapi.Document as its value. GET /api/MODEL/ID.pdf runs only such a tool.
	Document bool

	// Core keeps the tool in the list of a Compact caller, which has little room.
	// One that no longer fits is found through find_tools, like any other tool.
	Core bool

	// Tailor, if set, returns the tool as one caller sees it, or nil to hide
	// it. It runs before Access is checked, keeps the name, and depends only
	// on the caller's rights and on Compact, because callers that agree in those share it.
	Tailor func(Caller) *Tool

	// Prepare decides about a call and changes nothing. It may run more than
	// once for a call. A refusal is a Step with a Denial; an error is a fault,
	// unless it is an *Error.
	Prepare func(context.Context, Call) (Step, error)

	// Recall, if set, gets the Result of an approved call each time the agent asks
	// for it, and returns what today's rules let the agent see. It changes nothing.
	Recall func(ctx context.Context, call Call, kept Result) (Result, error)

	// Refuse, if set, gives a refusal the provider's own shape on the wire.
	// It returns a value that encodes as a JSON object. The default is
	// {"status":"error","error":reason,"auditId":…}.
	Refuse func(d Denial, auditID string) any
}

// IntentSchema is the JSON Schema of the argument "intent", in which an agent
// says why it calls. A provider that offers it passes it on as Facts.Intent.
// Calls that differ only in such an intent are the same call, and share a plan.
const IntentSchema = `{"type":"string","maxLength":500,"description":"Why you make this call, in one sentence, for the audit log and an approver. No personal data."}`
