package trail

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/store"
)

// A Row is a row of the log, with its payload decoded.
type Row struct {
	store.Event
	Fields PayloadFields

	seq int64
}

// PayloadFields has the fields of every type of row that a reader is told in words.
type PayloadFields struct {
	SQL    string          `json:"sql_raw"`
	Params json.RawMessage `json:"params"`

	// Target is the id among a command's arguments.
	Target string `json:"id"`

	// These are those of dispatch.UndoAttempt.
	Undoes     string `json:"undoes"`
	UndoneTool string `json:"undone_tool"`
	DryRun     bool   `json:"dry_run"`

	Decision Kind     `json:"decision"`
	Rule     string   `json:"policy_rule"`
	Reason   string   `json:"reason"`
	Profile  string   `json:"profile"`
	Tables   []string `json:"tables_touched"`

	Milliseconds float64  `json:"exec_ms"`
	Returned     int      `json:"rows_returned"`
	Affected     int      `json:"rows_affected"`
	RecordIDs    []string `json:"record_ids"`
	ErrorClass   string   `json:"error_class"`
	Error        string   `json:"error_message"`

	Action   string `json:"action"`
	PlanID   string `json:"plan_id"`
	Proposer string `json:"proposer"`
	By       string `json:"by"`
	Module   string `json:"module"`
	Version  string `json:"version"`
}

// At is when the row was written.
func (r *Row) At() time.Time { return time.UnixMilli(r.Time).UTC() }

// AsksForUndo reports whether the row is the first of an undo, or of its preview.
func (r *Row) AsksForUndo() bool {
	return r.Type == store.Attempted && r.Tool == dispatch.UndoTool && r.Fields.Undoes != ""
}

// HasGatewayReason tells a reason of the gateway's from one that a person typed.
func (r *Row) HasGatewayReason() bool {
	return r.Type == store.Decided || r.Type == store.Failed || r.Type == store.Approval && approval.State(r.Fields.Action) != approval.Rejected
}

const (
	rowColumns     = `seq, id, query_id, ts, event_type, user_name, mcp_token_id, tool, tenant_id, database_name, agent_name, agent_version, agent_intent, trace_id, `
	fullRowColumns = rowColumns + `payload`

	// A statement may have 1 MiB. A list leaves out what a spreadsheet's cell can't hold.
	listRowColumns = rowColumns + `CASE WHEN event_type = 'ATTEMPTED' AND octet_length(payload) > 32000
		THEN '{"sql_raw":"(too long for a list)"}' ELSE payload END`
)

func scanRow(row store.Row) (*Row, error) {
	r := new(Row)
	err := row.Scan(&r.seq, &r.ID, &r.QueryID, &r.Time, &r.Type, &r.User, &r.Credential, &r.Tool, &r.Tenant, &r.Database,
		&r.AgentName, &r.AgentVersion, &r.Intent, &r.TraceID, (*[]byte)(&r.Payload))
	_ = json.Unmarshal(r.Payload, &r.Fields) // a field of another shape is just left out
	return r, err
}

// A Line is a call, by its last decision, or an event of another type.
type Line struct {
	*Row

	// Rows has the rows of a call, oldest first, and of another event only Row.
	Rows []*Row

	// Plan is the one that a call proposed or repeats, or that an APPROVAL row is
	// about. It is nil without one, or if all its rows were deleted.
	Plan *Plan
}

// IsCall tells a call from any other event.
func (l Line) IsCall() bool { return l.Type == store.Decided }

// Attempt is the row that says what was asked. Like the others, it may be nil.
func (l Line) Attempt() *Row { return l.last(store.Attempted) }

// Outcome is the row that says how the call's run ended. A retry has none: it
// was the plan that ran.
func (l Line) Outcome() *Row {
	if l.Plan != nil && l.Repeats() == "" {
		return l.Plan.Outcome
	}
	if r := l.last(store.Executed, store.Failed); r != nil && r.seq > l.seq {
		return r
	}
	return nil
}

// Repeats is the id of the plan that a retry found. It is empty for any other
// line, and for a retry that made a plan of its own, as the data had changed.
func (l Line) Repeats() string {
	if !l.IsCall() || l.Fields.Rule != approval.RuleRepeated || l.last(store.Approval) != nil {
		return ""
	}
	return strings.TrimPrefix(l.Fields.Reason, approval.RepeatsPlan)
}

func (l Line) last(types ...store.EventType) *Row {
	for _, r := range slices.Backward(l.Rows) {
		if slices.Contains(types, r.Type) {
			return r
		}
	}
	return nil
}

func sortedBySeq(rows []*Row) []*Row {
	slices.SortFunc(rows, func(a, b *Row) int { return cmp.Compare(a.seq, b.seq) })
	return slices.CompactFunc(rows, func(a, b *Row) bool { return a.seq == b.seq })
}
