package dispatch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/excerpt"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

type decided struct {
	Decision      string   `json:"decision"`
	Rule          string   `json:"policy_rule,omitempty"`
	Reason        string   `json:"reason,omitempty"`
	Profile       string   `json:"profile,omitempty"`
	StatementType string   `json:"statement_type,omitempty"`
	Tables        []string `json:"tables_touched"`
}

type timing struct {
	ExecMS     float64 `json:"exec_ms"`
	OverheadMS float64 `json:"overhead_ms"`
}

type executed struct {
	timing
	RowsReturned int64    `json:"rows_returned"`
	RowsAffected int64    `json:"rows_affected"`
	RecordIDs    []string `json:"record_ids,omitempty"`
}

type failed struct {
	timing
	Class   string `json:"error_class"`
	Message string `json:"error_message"`
}

func (c *call) decision() (decision, rule, reason string) {
	if denial := c.denial(); denial != nil {
		return "DENY", denial.Rule, denial.Reason
	} else if c.hold != nil {
		return "HOLD", c.hold.Rule, c.hold.Reason
	}
	return "ALLOW", "", ""
}

func (c *call) decisionEvents() (attempt, decision *store.Event) {
	facts := c.step.Facts
	payload := decided{Profile: facts.Profile, StatementType: facts.StatementType, Tables: append([]string{}, facts.Tables...)}
	payload.Decision, payload.Rule, payload.Reason = c.decision()
	if decision = c.event(store.Decided, payload); c.attempt == nil {
		attempt = c.event(store.Attempted, c.argumentNames())
	} else {
		attempt = c.withColumns(&store.Event{Type: store.Attempted, Payload: c.attempt})
	}
	if c.denial() != nil {
		shorten(attempt)
		shorten(decision)
	}
	return attempt, decision
}

// shorten bounds a row of a denied call, or a token with no rights at all could fill the disk.
func shorten(e *store.Event) {
	cuts := excerpt.Cuts{}
	e.Intent, e.Database, e.Tenant = cuts.Text("agent_intent", e.Intent), cuts.Text("database", e.Database), cuts.Text("tenant_id", e.Tenant)
	e.Payload = cuts.Payload(e.Payload)
}

// recordDecision decides about a call once more.
func (d *Dispatcher) recordDecision(c *call) error {
	_, decided := c.decisionEvents()
	if err := d.commit(c.span, store.Basis{}, decided); err != nil {
		return err
	}
	c.auditID = decided.ID
	return nil
}

// argumentNames stands in for the arguments where no provider has said which
// of their values are safe to log.
func (c *call) argumentNames() any {
	names := slices.AppendSeq([]string{}, maps.Keys(c.args))
	slices.Sort(names)
	names = names[:min(len(names), 50)]
	for i, name := range names {
		names[i] = clip(name)
	}
	return struct {
		Names []string `json:"argument_names"`
	}{names}
}

func (c *call) outcomeEvent(started time.Time, result tool.Result, err error) *store.Event {
	ms := func(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
	t := timing{ExecMS: ms(time.Since(started)), OverheadMS: ms(started.Sub(c.start))}
	if err != nil {
		known := describe(err)
		return c.event(store.Failed, failed{t, known.Class, known.Message})
	}
	return c.event(store.Executed, executed{t, result.RowsReturned, result.RowsAffected, result.RecordIDs})
}

func (c *call) event(t store.EventType, payload any) *store.Event {
	return c.withColumns(store.NewEvent(t, "", payload))
}

// withColumns fills in the columns that all rows of a call share.
func (c *call) withColumns(e *store.Event) *store.Event {
	e.QueryID, e.User, e.Credential, e.Tool = c.queryID, c.principal.Caller.User, c.principal.Caller.Credential, clip(cmp.Or(c.wrapped, c.Tool))
	e.AgentName, e.AgentVersion, e.TraceID = clip(c.ClientName), clip(c.ClientVersion), c.span.TraceID()
	e.Tenant, e.Database, e.Intent = c.step.Facts.Tenant, c.step.Facts.Database, c.step.Facts.Intent
	return e
}

// clip bounds a name that the caller chose.
func clip(name string) string {
	if len(name) <= 128 {
		return name
	}
	return fmt.Sprintf("%.128s", name)
}
