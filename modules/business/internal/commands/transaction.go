package commands

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/history"
	"github.com/gatehouse/gatehouse/modules/business/internal/idempotency"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/preview"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
)

var errRolledBack = errors.New("rolled back after a dry run")

// A locking gives write a Writer that has its locks. It may run write again, after taking back what it stored.
type locking func(ctx context.Context, tx *store.Tx, now time.Time, write func(*record.Writer) error) error

// inTurn is for a write of many records.
func inTurn(models ...*model.Model) locking {
	return func(ctx context.Context, tx *store.Tx, now time.Time, write func(*record.Writer) error) error {
		w := record.NewWriter(tx, now)
		if err := w.Lock(ctx, models...); err != nil {
			return err
		}
		return write(w)
	}
}

func oneRecord(aim record.Aim) locking {
	return func(ctx context.Context, tx *store.Tx, now time.Time, write func(*record.Writer) error) error {
		return record.WriteOne(ctx, tx, now, aim, write)
	}
}

// withWriter comes first in a transaction. The Writer's locks keep upgrades out, so a model
// that is current after them stays current until the commit.
func (ms modules) withWriter(ctx context.Context, tx *store.Tx, lock locking, write func(*record.Writer) error) error {
	return lock(ctx, tx, ms.store.Now(), func(w *record.Writer) error {
		if current, err := ms.installed.IsCurrent(ctx, tx, ms.set); err != nil {
			return err
		} else if !current {
			return &tool.Error{Class: tool.ClassStale, Message: "the modules changed during the call, and nothing was written: try again"}
		}
		return write(w)
	})
}

func (ms modules) rollingBack(ctx context.Context, lock locking, write func(*store.Tx, *record.Writer) error) error {
	err := ms.store.Write(ctx, func(tx *store.Tx) error {
		err := ms.withWriter(ctx, tx, lock, func(w *record.Writer) error { return write(tx, w) })
		if err != nil {
			return err
		}
		return errRolledBack
	})
	if errors.Is(err, errRolledBack) {
		return nil
	}
	return err
}

func (c modelTools) keyed(call tool.Call, command, write string) idempotency.Call {
	return idempotency.Call{Caller: call.Caller, Tool: c.model.Name + "__" + command, Key: call.Text("idempotency_key"), Input: without(call.Args, "intent"), Write: write}
}

// A describer gives the Effect of a write, as far as its command decides that.
type describer func(*preview.Describer) tool.Effect

// preview does a write, has it described, and rolls it back.
func (c modelTools) preview(ctx context.Context, call tool.Call, command string, lock locking, write func(*store.Tx, *record.Writer) error, describe describer) (effect tool.Effect, err error) {
	err = c.rollingBack(ctx, lock, func(tx *store.Tx, w *record.Writer) error {
		w.TraceClock()
		earlier, replayed, err := idempotency.Once(ctx, c.store, tx, c.keyed(call, command, ""), func() (tool.Result, error) { return tool.Result{}, write(tx, w) })
		if err != nil {
			return err
		}
		changes, err := w.Outcome(ctx)
		if err != nil {
			return err
		}
		d := preview.NewDescriber(ctx, tx, c.model, changes)
		if effect = (tool.Effect{Summary: "Repeat the answer of an earlier call; nothing changes", RecordIDs: earlier.RecordIDs}); !replayed {
			effect = describe(d)
		}
		d.Proof(c.set, w, effect.Witness).AddTo(&effect)
		d.AddDetail(&effect, w)
		effect.UndoNote, err = whyFinal(ctx, w, changes)
		effect.Undoable = effect.UndoNote == ""
		if err := cmp.Or(d.Err(), err); err != nil {
			return err
		}
		// The Describer must not get the records that an erase goes on to.
		erased, err := c.followErasure(ctx, tx, w)
		erased.AddTo(&effect)
		return err
	})
	return effect, err
}

// A running is a write that is meant to commit.
type running struct {
	tool.Scope
	tx     *store.Tx
	writer *record.Writer
	entry  history.Write

	// shown is the erasure that a person saw, if they name one.
	shown string
}

// run calls write, unless the call's idempotency key has an answer.
func (c modelTools) run(ctx context.Context, scope tool.Scope, call tool.Call, command string, lock locking, write func(running) (tool.Result, error)) (result tool.Result, replayed bool, err error) {
	tx := scope.Tx.(*store.Tx)
	err = c.withWriter(ctx, tx, lock, func(w *record.Writer) (err error) {
		result, replayed, err = c.runOnce(ctx, running{Scope: scope, tx: tx, writer: w, shown: call.Text(erasureShown)}, call, command, write)
		return err
	})
	return result, replayed, err
}

func (c modelTools) runOnce(ctx context.Context, r running, call tool.Call, command string, write func(running) (tool.Result, error)) (result tool.Result, replayed bool, err error) {
	r.entry = history.Write{
		ID: history.NewID(r.writer.Now()), AuditID: r.AuditID, User: call.Caller.User, Credential: call.Caller.Credential,
		Model: c.model.Name, Command: command, At: r.writer.Now(),
	}
	if r.Approval != nil {
		r.entry.Approver = r.Approval.Approver
		r.writer.TraceClock()
	}
	result, replayed, err = idempotency.Once(ctx, c.store, r.tx, c.keyed(call, command, r.entry.ID), func() (tool.Result, error) { return write(r) })
	if replayed && err == nil {
		r.shown = ""
		err = c.checkApproval(ctx, r, func(*preview.Describer) tool.Effect { return tool.Effect{} })
	}
	return result, replayed, err
}

// checkApproval ends every write, once. It takes an erase on to other records, and refuses
// a write that is not the one that was approved. Of what describe gives, only the Witness counts.
func (c modelTools) checkApproval(ctx context.Context, r running, describe describer) error {
	if r.Approval == nil {
		erased, err := c.followErasure(ctx, r.tx, r.writer)
		if err != nil {
			return err
		}
		return erased.CheckShown(r.shown)
	}
	d := preview.NewDescriber(ctx, r.tx, c.model, r.writer.Changes())
	own := d.Proof(c.set, r.writer, describe(d).Witness)
	erased, err := c.followErasure(ctx, r.tx, r.writer)
	if err != nil {
		return err
	}
	conflict := erased.Check(own, *r.Approval)
	return cmp.Or(d.Err(), conflict)
}
