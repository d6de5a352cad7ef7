package dispatch

import (
	"context"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// settleTries bounds the attempts, a second apart, to store how a write ended.
const settleTries = 10

var errNeverStarted = &tool.Error{Class: tool.ClassUnavailable, Message: "the store failed before the call started"}

const lostCommit = "the store failed while it committed, so the write may have been applied: " +
	"look at the plan again, which still waits if it was not"

// approveInStore commits the write, the plan's state and the audit rows
// together. A crash at any point leaves the plan waiting and nothing written.
func (d *Dispatcher) approveInStore(ctx context.Context, r review, c *call, scope tool.Scope) (Decision, error) {
	defer d.finishErasure(ctx, c)
	started, by := time.Now(), r.person.Caller.User
	var result tool.Result
	var failure error
	err := d.Store.Write(ctx, func(tx *store.Tx) error {
		if err := d.Plans.Lock(ctx, tx, r.plan); err != nil {
			return err
		}
		scope.Tx = tx
		if result, failure = d.executePlan(ctx, r, c, scope); failure != nil {
			return failure
		}
		if err := d.Plans.End(ctx, tx, r.plan, approval.Approved, by, c.outcome(result, nil)); err != nil {
			return err
		}
		tx.Audit(c.outcomeEvent(started, result, nil))
		return r.confirm(ctx, tx)
	})
	if errors.Is(err, store.ErrUncertain) && failure == nil {
		d.Log.Error("the outcome of an approved write is unknown", "plan_id", r.plan.ID, "error", err)
		return Decision{PlanID: r.plan.ID, State: approval.Unknown, Error: lostCommit}, nil
	}
	if failure == nil {
		return d.decision(r, c, approval.Approved, result, nil), err
	}
	if endOf(failure) != approval.Failed {
		return Decision{}, d.obstacle(c, failure)
	}
	return d.decision(r, c, approval.Failed, result, failure), d.Store.Write(ctx, func(tx *store.Tx) error {
		if err := d.Plans.End(ctx, tx, r.plan, approval.Failed, by, c.outcome(result, failure)); err != nil {
			return err
		}
		tx.Audit(c.outcomeEvent(started, result, failure))
		return r.confirm(ctx, tx)
	})
}

// approveOutside has the plan on disk as running before the write starts, so a
// crash makes it unknown, and nothing runs it again.
func (d *Dispatcher) approveOutside(ctx context.Context, r review, c *call, scope tool.Scope) (Decision, error) {
	// An approver who closes the page must not cut the write off halfway.
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	var claim *approval.Claim
	err := d.Store.Write(ctx, func(tx *store.Tx) (err error) {
		if claim, err = d.Plans.Claim(ctx, tx, r.plan, r.person.Caller.User); err != nil {
			return err
		}
		return r.confirm(ctx, tx)
	})
	if errors.Is(err, store.ErrUncertain) {
		// If the claim stands, and this fails too, the plan will read as unknown.
		_ = d.persist(ctx, func(tx *store.Tx) error {
			tx.Audit(c.outcomeEvent(time.Now(), tool.Result{}, errNeverStarted))
			return claim.Settle(ctx, tx, approval.Waiting, approval.Outcome{Reason: errNeverStarted.Message})
		})
	}
	if err != nil {
		return Decision{}, nothingRan(err)
	}
	go claim.Keep(store.OnBehalfOf(ctx, "")) // the approver's other requests must not let it lapse

	started := time.Now()
	result, failure := d.executePlan(ctx, r, c, scope)
	state := endOf(failure)
	if state == approval.Unknown {
		d.Log.Error("the outcome of an approved write is unknown", "plan_id", r.plan.ID, "error", failure)
	}
	err = d.persist(ctx, func(tx *store.Tx) error {
		tx.Audit(c.outcomeEvent(started, result, failure))
		return claim.Settle(ctx, tx, state, c.outcome(result, failure))
	})
	if err != nil {
		// The approver is told the truth all the same.
		d.Log.Error("the end of a plan was not stored, so it will read as unknown", "plan_id", r.plan.ID, "state", state, "error", err)
		d.Audit.Record(c.outcomeEvent(started, result, failure))
	}
	if state == approval.Waiting {
		return Decision{}, d.obstacle(c, failure)
	}
	return d.decision(r, c, state, result, failure), nil
}

// persist outlasts a short outage of the store.
func (d *Dispatcher) persist(ctx context.Context, write func(*store.Tx) error) error {
	for try := 1; ; try++ {
		if err := d.Store.Write(ctx, write); !errors.Is(err, store.ErrUnavailable) || try == settleTries {
			return err
		}
		time.Sleep(time.Second)
	}
}

// executePlan is execute for as long as the credentials of the approver and of the agent last.
func (d *Dispatcher) executePlan(ctx context.Context, r review, c *call, scope tool.Scope) (tool.Result, error) {
	approver, stopApprover := d.Authority.Watch(ctx, r.person)
	defer stopApprover()
	both, stopAgent := d.Authority.Watch(approver, c.principal)
	defer stopAgent()
	c.planID = r.plan.ID
	result, err := d.execute(both, c, scope)
	if errors.Is(err, errCredentialEnded) && access.Ended(approver) {
		err = &tool.Error{Class: tool.ClassCancelled, Message: "the call was cancelled, as its approver's sign-in has ended"}
	}
	if c.isEgressRead() {
		err = d.endOfEgressRead(c, err)
	}
	return result, err
}

// endOf says what becomes of a plan after an error of execute.
func endOf(failure error) approval.State {
	if failure == nil {
		return approval.Approved
	}
	known, told := errors.AsType[*tool.Error](failure)
	switch {
	case !told, known.Class == tool.ClassConflict, known.Class == tool.ClassUnavailable, known.Class == tool.ClassStale:
		return approval.Waiting
	case known.Class == tool.ClassUncertain:
		return approval.Unknown
	default:
		return approval.Failed
	}
}

func (c *call) outcome(result tool.Result, failure error) approval.Outcome {
	if failure != nil {
		return approval.Outcome{Reason: describe(failure).Message, Untrusted: c.step.Untrusted, Secret: c.step.Secret}
	}
	return approval.Outcome{
		Result: result.JSON, Personal: result.Personal, Blocks: result.Blocks, Untrusted: c.step.Untrusted, Secret: c.step.Secret, Rules: result.Rules,
		Budget: c.step.Budget, Rows: result.RowsReturned,
	}
}

func (d *Dispatcher) decision(r review, c *call, state approval.State, result tool.Result, failure error) Decision {
	decision := Decision{PlanID: r.plan.ID, State: state}
	if failure != nil {
		decision.Error = describe(failure).Message
		return decision
	}
	decision.Result = c.screen.Result(result.JSON)
	if result.Link != "" {
		decision.Link = d.Plans.BaseURL + result.Link
	}
	return decision
}
