package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// run carries out a call that was allowed.
func (d *Dispatcher) run(ctx context.Context, c *call) (Response, error) {
	if c.step.InStore {
		return d.runInStore(ctx, c)
	}
	started := time.Now()
	result, err := c.execute(ctx, tool.Scope{AuditID: c.auditID})
	if hold, ok := errors.AsType[*tool.Hold](err); ok && c.key != nil {
		return d.holdAfterAll(ctx, c, hold)
	}
	d.Audit.Record(c.outcomeEvent(started, result, err))
	if c.step.Writes {
		// The write has happened even if this fails. An error would invite the
		// caller to repeat it, so the writer is left to try again.
		_ = d.Audit.Flush()
	}
	if err != nil {
		return d.failure(ctx, c, err)
	}
	return d.deliver(ctx, nil, c, result)
}

// runInStore commits the write, its mask tokens and its outcome row together.
func (d *Dispatcher) runInStore(ctx context.Context, c *call) (resp Response, err error) {
	started := time.Now()
	err = d.Store.Write(ctx, func(tx *store.Tx) error {
		result, err := c.execute(ctx, tool.Scope{AuditID: c.auditID, Tx: tx})
		if err != nil {
			return err
		}
		tx.Audit(c.outcomeEvent(started, result, nil))
		resp, err = d.deliver(ctx, tx, c, result)
		return err
	})
	if hold, ok := errors.AsType[*tool.Hold](err); ok && c.key != nil {
		return d.holdAfterAll(ctx, c, hold)
	}
	if err != nil {
		return d.recordFailure(ctx, c, started, err)
	}
	return resp, nil
}

func (d *Dispatcher) recordFailure(ctx context.Context, c *call, started time.Time, err error) (Response, error) {
	d.Audit.Record(c.outcomeEvent(started, tool.Result{}, err))
	return d.failure(ctx, c, err)
}

func (c *call) execute(ctx context.Context, scope tool.Scope) (tool.Result, error) {
	if err := ctx.Err(); err != nil {
		return tool.Result{}, err
	}
	result, err := guard(func() (tool.Result, error) { return c.step.Run(ctx, scope) })
	c.step.Untrusted = cmp.Or(result.Untrusted, c.step.Untrusted) // an error may carry the text too
	return result, err
}

// deliver is the one way by which a result leaves: after the mark for untrusted
// text, and masked. tx may be nil.
func (d *Dispatcher) deliver(ctx context.Context, tx *store.Tx, c *call, result tool.Result) (resp Response, err error) {
	caller := c.principal.Caller
	if err := d.contain(ctx, tx, c, cmp.Or(result.Untrusted, c.step.Untrusted)); err != nil {
		return Response{}, err
	}
	resp = Response{Outcome: OK, JSON: result.JSON}
	if len(result.Personal) > 0 && caller.Masked() {
		resp.JSON, err = c.vault.Mask(ctx, tx, result)
	}
	if result.Link != "" && !caller.IsAgent() {
		resp.Link = d.Plans.BaseURL + result.Link
	}
	return resp, err
}

// contain asks the store even if the credential was contained when the call
// began, as a person may have cleared that since.
func (d *Dispatcher) contain(ctx context.Context, tx *store.Tx, c *call, source string) error {
	if source == "" || !c.principal.Caller.IsAgent() {
		return nil
	}
	mark := func(tx *store.Tx) error { return d.Identity.Contain(ctx, tx, c.principal.Credential, source) }
	if tx != nil {
		return mark(tx)
	}
	if c.principal.Credential.ContainedBy != "" {
		if generation, err := d.Store.Generation(ctx); err != nil || generation == c.principal.Generation {
			return err
		}
	}
	return d.Store.Write(ctx, mark)
}

// guard turns a provider's panic into the failure of one call.
func guard[T any](f func() (T, error)) (result T, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return f()
}
