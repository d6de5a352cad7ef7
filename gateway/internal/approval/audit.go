package approval

import "github.com/gatehouse/gatehouse/store"

// The actions of a Note that are not a State. A refused decision changes nothing.
const (
	ActionProposed     = "proposed"
	ActionRefused      = "refused"
	ActionTrialStarted = "trial_started"
	ActionTried        = "tried"
)

// A retry is held by RuleRepeated. Its reason is RepeatsPlan and the plan's id,
// which is all that ties the two together in the audit log.
const (
	RuleRepeated = "repeated"
	RepeatsPlan  = "the call repeats the plan "
)

// A Note is the payload of an APPROVAL row.
type Note struct {
	Action   string `json:"action"`
	PlanID   string `json:"plan_id"`
	Proposer string `json:"proposer"`
	By       string `json:"by,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// Event returns an audit row that goes with those of the plan's call.
func (p *Plan) Event(note Note) *store.Event {
	note.PlanID, note.Proposer = p.ID, p.User
	e := store.NewEvent(store.Approval, p.User, note)
	e.QueryID, e.Credential, e.Tool = p.QueryID, p.Credential, p.Tool
	e.AgentName, e.AgentVersion, e.Intent, e.Tenant, e.Database = p.ClientName, p.ClientVersion, p.Intent, p.Tenant, p.Database
	return e
}
