package dispatch

import (
	"context"
	"errors"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/audit"
	"github.com/gatehouse/gatehouse/gateway/internal/journal"
	"github.com/gatehouse/gatehouse/gateway/internal/tracing"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// invalidParams is the JSON-RPC code with which MCP answers an unknown tool.
const invalidParams = "-32602"

// commit is Audit.Decide, within a call's span.
func (d *Dispatcher) commit(span tracing.Call, basis store.Basis, events ...*store.Event) error {
	child := span.StartCommit()
	err := d.Audit.Decide(basis, events...)
	child.End(errorType(err))
	return err
}

// flush is Audit.Flush, within a call's span. After a failure the writer tries again.
func (d *Dispatcher) flush(span tracing.Call) {
	child := span.StartCommit()
	child.End(errorType(d.Audit.Flush()))
}

// errorType is one of a fixed set of words, and empty for nil. A stale decision is no
// failure: it is made again.
func errorType(err error) string {
	_, refused := errors.AsType[*DecisionError](err)
	switch {
	case err == nil, errors.Is(err, audit.ErrStale):
		return ""
	case refused, errors.Is(err, approval.ErrNoPlan), errors.Is(err, journal.ErrNoWrite):
		return "refused"
	case errors.Is(err, identity.ErrUnauthenticated):
		return "unauthenticated"
	case errors.Is(err, context.Canceled):
		return "cancelled"
	case errors.Is(err, store.ErrUnavailable):
		return string(unrecorded)
	default:
		return string(Fault)
	}
}

// endDecision takes what kept the decision from being made, if anything did.
func (c *call) endDecision(span tracing.Child, err error) {
	if err == nil {
		decision, rule, _ := c.decision()
		span.Decided(decision, rule)
	}
	span.End(errorType(err))
}

func (c *call) endSpan(resp Response, err error) {
	if !c.span.IsOn() {
		return
	}
	e := tracing.Ending{
		Outcome: string(resp.Outcome), Failed: resp.Outcome.IsError(), QueryID: c.queryID, AuditID: c.auditID, Session: c.principal.Session.ID,
	}
	if c.entry != nil {
		e.Provider, e.Tool = c.labels()
	}
	if err != nil {
		e.Outcome, e.Failed, e.NoResult = errorType(err), true, true
	} else if resp.Outcome == UnknownTool && resp.JSON == nil {
		e.RPCCode = invalidParams
	}
	c.span.End(e)
}

// endSpan takes the error as Undo returns it.
func (u *undo) endSpan(err error) {
	e := tracing.Ending{Outcome: string(OK), QueryID: u.queryID, AuditID: u.auditID}
	if u.write != nil {
		e.Provider, e.Tool, e.PlanID = u.write.Provider, u.write.Tool, u.write.Plan
	}
	if err != nil {
		e.Outcome, e.Failed = errorType(err), true
	} else if u.req.DryRun {
		e.Outcome = "dry_run"
	}
	u.span.End(e)
}

// endReview takes a nil plan if none was found.
func endReview(span tracing.Call, plan *approval.Plan, decision Decision, err error) {
	e := tracing.Ending{Outcome: string(decision.State), Failed: decision.State == approval.Failed || decision.State == approval.Unknown}
	if plan != nil {
		e.Provider, e.Tool, e.PlanID, e.QueryID = plan.Call.Provider, plan.Tool, plan.ID, plan.QueryID
	}
	if err != nil {
		e.Outcome, e.Failed = errorType(err), true
	}
	span.End(e)
}
