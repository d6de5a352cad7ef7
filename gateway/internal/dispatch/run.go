package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/internal/journal"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// run carries out a call that was allowed.
func (d *Dispatcher) run(ctx context.Context, c *call) (Response, error) {
	if c.step.InStore {
		return d.runInStore(ctx, c)
	}
	started := time.Now()
	if c.actsOutside() {
		if err := c.reserveAnswer(ctx, advanceBytes); err != nil {
			return d.recordFailure(ctx, c, started, err)
		}
	}
	result, err := d.execute(ctx, c, tool.Scope{AuditID: c.auditID})
	if hold, ok := errors.AsType[*tool.Hold](err); ok && c.key != nil {
		return d.holdAfterAll(ctx, c, hold)
	}
	if err == nil {
		result = d.spendResult(c, result)
	}
	d.Audit.Record(c.outcomeEvent(started, result, err))
	if c.spent != nil {
		if err := d.recordDecision(c); err != nil {
			return Response{}, err
		}
		return d.carryOut(ctx, c)
	}
	if c.step.Writes {
		// The write has happened even if this fails. An error would invite the
		// caller to repeat it, so the writer is left to try again.
		d.flush(c.span)
	}
	if err != nil {
		return d.failure(ctx, c, err)
	}
	c.wrote = c.step.Writes
	return d.deliverOutside(ctx, c, result)
}

// runInStore commits the write, its mask tokens and its outcome row together. If its answer
// finds no room, it rolls back and waits without a connection, and the call is prepared again.
func (d *Dispatcher) runInStore(ctx context.Context, c *call) (resp Response, err error) {
	defer d.finishErasure(ctx, c)
	started, needed := time.Now(), 0
	err = d.Store.Write(ctx, func(tx *store.Tx) error {
		result, err := d.execute(ctx, c, tool.Scope{AuditID: c.auditID, Tx: tx})
		if err != nil {
			return err
		}
		if needed = c.resultBytes(result); !c.tryReserveAnswer(ctx, needed) {
			return errNoRoom
		}
		result = d.spendResult(c, result)
		tx.Audit(c.outcomeEvent(started, result, nil))
		resp, err = d.deliver(ctx, tx, c, result)
		return err
	})
	if hold, ok := errors.AsType[*tool.Hold](err); ok && c.key != nil {
		return d.holdAfterAll(ctx, c, hold)
	}
	switch {
	case errors.Is(err, store.ErrUncertain):
		err = uncertain(err)
	case errors.Is(err, store.ErrFault):
		err = fmt.Errorf("%w: %w", errRolledBack, err)
	case errors.Is(err, errNoRoom):
		err = cmp.Or(c.reserveAnswer(ctx, needed+needed/8), err) // the next answer may be a little longer
	}
	if err != nil {
		return d.recordFailure(ctx, c, started, err)
	}
	c.wrote = true
	return resp, nil
}

func (d *Dispatcher) recordFailure(ctx context.Context, c *call, started time.Time, err error) (Response, error) {
	d.Audit.Record(c.outcomeEvent(started, tool.Result{}, err))
	return d.failure(ctx, c, err)
}

// execute is runStep, and enters a write in the journal.
func (d *Dispatcher) execute(ctx context.Context, c *call, scope tool.Scope) (tool.Result, error) {
	if !c.step.Writes {
		return d.runStep(ctx, c, scope)
	}
	tx, _ := scope.Tx.(*store.Tx)
	write := d.Journal.Begin(tx, journal.Entry{
		ID: c.auditID, Plan: c.planID, Credential: c.principal.Caller.Credential, Approvers: c.approvers(),
		Brief: journal.Brief{
			User: c.principal.Caller.User, Provider: c.entry.Provider, Tool: c.entry.Name, Summary: c.entry.Title, Intent: c.step.Facts.Intent,
		},
	})
	scope.Journal = write
	result, err := d.runStep(ctx, c, scope)
	switch {
	case err == nil:
		if err = write.Succeeded(ctx, result); err == nil && tx != nil && result.Erased != nil {
			err = d.beginErasure(ctx, tx, c, result.Erased)
		}
	case describe(err).Class == tool.ClassUncertain:
		write.Uncertain()
	default:
		write.Failed()
	}
	return result, err
}

// runStep calls Run. An error means that nothing has changed, or will once the
// store's transaction is rolled back, unless its class is tool.ClassUncertain.
func (d *Dispatcher) runStep(ctx context.Context, c *call, scope tool.Scope) (result tool.Result, err error) {
	scope.BaseURL = d.Plans.BaseURL
	if err = ctx.Err(); err == nil {
		result, err = contract.Guard(func() (tool.Result, error) { return c.step.Run(ctx, scope) })
		c.step.Untrusted = cmp.Or(result.Untrusted, c.step.Untrusted) // an error may carry the text too
		c.step.Secret = cmp.Or(result.Secret, c.step.Secret)
		if c.step.Writes && !c.step.InStore && !saysUnchanged(err) {
			return d.endOfOutsideWrite(c, result, err)
		}
	}
	switch {
	case access.Ended(ctx):
		return tool.Result{}, errCredentialEnded
	case err != nil:
		return result, err
	default:
		return contract.Result(result)
	}
}

// saysUnchanged takes only a provider's word for it that a write did not happen.
func saysUnchanged(err error) bool {
	if known, ok := errors.AsType[*tool.Error](err); ok {
		return known.Class != tool.ClassUncertain
	}
	_, held := errors.AsType[*tool.Hold](err)
	return held
}

// endOfOutsideWrite is for one that has happened, or may have. Nothing takes it back.
func (d *Dispatcher) endOfOutsideWrite(c *call, result tool.Result, err error) (tool.Result, error) {
	if _, told := errors.AsType[*tool.Error](err); told {
		return result, err
	} else if err != nil {
		return result, uncertain(err)
	}
	if result, err = contract.Result(result); err != nil {
		result.JSON, result.Personal = d.applied(c, err).JSON, nil
	}
	return result, nil
}
