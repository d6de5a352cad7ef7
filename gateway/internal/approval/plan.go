// Package approval keeps plans: the calls that wait for a person, and how they
// ended. The dispatcher proposes and runs them; this package holds their states.
//
//	waiting → approved | failed | rejected | expired | cancelled
//	waiting → running → approved | failed | unknown | waiting again
//
// Only a call to an outside system is ever running. Every move is a
// compare-and-set that commits with its audit row, so a plan runs at most once.
package approval

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/vault"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// State is where a plan stands.
type State string

// The states. An Approved plan has run. Of an Unknown one, nobody can say.
const (
	Waiting   State = "waiting"
	Running   State = "running"
	Approved  State = "approved"
	Rejected  State = "rejected"
	Failed    State = "failed"
	Expired   State = "expired"
	Cancelled State = "cancelled"
	Unknown   State = "unknown"
)

// Open reports whether the plan has yet to end.
func (s State) Open() bool { return s == Waiting || s == Running }

// A Plan is one held call. Its JSON is what an approver may see.
type Plan struct {
	ID    string `json:"id"`
	State State  `json:"status"`
	Tool  string `json:"tool"`

	// User owns the Credential that proposed it.
	User            string `json:"user"`
	Credential      string `json:"credential_id"`
	CredentialLabel string `json:"credential_label"`
	QueryID         string `json:"query_id"`

	Approvers []string `json:"approvers"`
	Brief

	// TriedBy started the trial that the plan awaited.
	TriedBy string `json:"tried_by,omitempty"`

	// Reason says why it did not run.
	DecidedBy string `json:"decided_by,omitempty"`
	Reason    string `json:"reason,omitempty"`

	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`

	// The rest is left out of lists. A stored Effect has neither rows nor evidence:
	// EachRow gives its ListedRows, and Consent the evidence.
	Effect     *tool.Effect `json:"effect,omitempty"`
	Call       Call         `json:"-"`
	Outcome    Outcome      `json:"-"`
	ListedRows int          `json:"-"`

	storedBytes   int
	partsID       string
	withheldRows  []span
	evidenceBytes int
	conflicted    bool
}

// A Brief is what an inbox shows of a plan.
type Brief struct {
	Title   string `json:"title"`
	Summary string `json:"summary"`
	Caveats

	// Erased says that the plan has lost its call and effect, with a record that it showed.
	Erased bool `json:"erased,omitempty"`

	// Intent and the client's name are the agent's own words.
	Intent        string `json:"intent,omitempty"`
	ClientName    string `json:"agent_name,omitempty"`
	ClientVersion string `json:"agent_version,omitempty"`

	// Held says why it needs a person. ContainedBy and SecretTable are as the credential had them.
	Held        string `json:"held_because"`
	ContainedBy string `json:"contained_by,omitempty"`
	SecretTable string `json:"secret_table,omitempty"`

	Tenant   string `json:"tenant_id,omitempty"`
	Database string `json:"database,omitempty"`
	Profile  string `json:"profile,omitempty"`
}

// A Call is what it takes to prepare a plan again.
type Call struct {
	Args    json.RawMessage `json:"args"`
	Tokens  vault.Snapshot  `json:"tokens,omitempty"`
	Witness []byte          `json:"witness"`

	// UntriedWitness is the one that was proposed, once a trial has given another.
	UntriedWitness []byte `json:"untried_witness,omitempty"`

	// Provider is empty in a plan of an earlier format. Attributes are those of its step.
	Provider   string            `json:"provider,omitempty"`
	Attributes map[string]string `json:"attributes,omitempty"`

	// AuditID is the id of the decision that held it.
	AuditID string `json:"audit_id"`
}

// An Outcome is what the agent learns of an ended plan.
type Outcome struct {
	Reason string `json:"reason,omitempty"`

	// Result is bytes, as encoding it as JSON would move the Personal spans.
	Result   []byte      `json:"result,omitempty"`
	Personal []tool.Span `json:"personal,omitempty"`
	Blocks   string      `json:"blocks,omitempty"`

	// Untrusted is the source of outsiders' text in the result or the reason.
	Untrusted string `json:"untrusted,omitempty"`

	// Secret and Budget are those of the step, and Rows is how many the result has.
	Secret string       `json:"secret,omitempty"`
	Budget *tool.Budget `json:"budget,omitempty"`
	Rows   int64        `json:"rows,omitempty"`

	// Rules is that of the tool's Result.
	Rules string `json:"rules,omitempty"`

	// Undone is set by Recall, if a person has taken the write back.
	Undone bool `json:"-"`
}

// DecidableBy reports whether someone holds a group that may decide.
func (p *Plan) DecidableBy(c tool.Caller) bool {
	return !c.IsAgent() && c.Holds(p.Approvers...)
}

// VisibleTo is DecidableBy, or the owner of the agent that asks. An agent has
// no right that its owner lacks.
func (p *Plan) VisibleTo(c tool.Caller) bool {
	return p.DecidableBy(c) || !c.IsAgent() && c.User == p.User
}

// Nest puts the result between two pieces of JSON, where it has the JSON Pointer at,
// and keeps its spans and blocks right.
func (o Outcome) Nest(before []byte, at string, after []byte) tool.Result {
	if o.Blocks != "" {
		o.Blocks = at + o.Blocks
	}
	spans := slices.Clone(o.Personal)
	for i := range spans {
		spans[i].Start += len(before)
		spans[i].End += len(before)
	}
	return tool.Result{JSON: slices.Concat(before, o.Result, after), Personal: spans, Blocks: o.Blocks, Untrusted: o.Untrusted, Secret: o.Secret}
}
