package dispatch

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/internal/journal"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// ErrUndoUncertain is an undo whose commit got no answer.
var ErrUndoUncertain = errors.New("the undo may have been applied: it is safe to ask for it again, which tells whether it was")

// runUndo carries out an undo that was allowed, and records its outcome.
func (d *Dispatcher) runUndo(ctx context.Context, u *undo) (effect tool.Effect, err error) {
	if !u.req.DryRun {
		// A person who closes the page must not cut the write off halfway.
		ctx = context.WithoutCancel(ctx)
	}
	watched := ctx
	if !u.req.Operator {
		var stop func()
		watched, stop = d.Authority.Watch(ctx, u.principal)
		defer stop()
	}
	started := time.Now()
	if u.req.DryRun {
		effect, err = contract.Guard(func() (tool.Effect, error) { return u.step.Preview(watched) })
		d.Audit.Record(u.outcomeEvent(started, tool.Result{}, err))
		return u.screen.Effect(effect), err
	}

	attempt := d.Journal.BeginUndo(u.write, u.auditID, u.principal.Caller.User, u.step.InStore)
	scope := tool.Scope{AuditID: u.auditID, Journal: attempt}
	var result tool.Result
	if u.step.InStore {
		result, err = d.undoInStore(watched, u, attempt, scope)
	} else {
		result, err = d.runStep(watched, &u.call, scope)
		d.settleUndo(ctx, u, attempt, u.outcomeEvent(started, result, err), err)
	}
	return tool.Effect{Summary: "Undone: " + u.write.Summary, RowCount: &result.RowsAffected}, err
}

// undoInStore commits the undo, the write's state and the outcome row together.
func (d *Dispatcher) undoInStore(ctx context.Context, u *undo, attempt *journal.Undo, scope tool.Scope) (result tool.Result, err error) {
	started := time.Now()
	err = d.Store.Write(ctx, func(tx *store.Tx) (err error) {
		if err := attempt.Lock(ctx, tx); err != nil {
			return err
		}
		scope.Tx = tx
		if result, err = d.runStep(ctx, &u.call, scope); err != nil {
			return err
		}
		tx.Audit(u.outcomeEvent(started, result, nil))
		return attempt.Finish(ctx, tx)
	})
	if errors.Is(err, store.ErrUncertain) {
		err = uncertain(err)
	}
	if err != nil {
		d.Audit.Record(u.outcomeEvent(started, tool.Result{}, err))
	}
	return result, err
}

// settleUndo stores how an outside undo ended. If that is unknown, or can't be
// stored, the journal asks the provider when the entry is next needed.
func (d *Dispatcher) settleUndo(ctx context.Context, u *undo, attempt *journal.Undo, outcome *store.Event, failure error) {
	err := d.persist(ctx, func(tx *store.Tx) error {
		tx.Audit(outcome)
		if failure == nil {
			// Someone who looked at the entry just now has settled it already.
			if err := attempt.Finish(ctx, tx); !errors.Is(err, journal.ErrOvertaken) {
				return err
			}
		} else if describe(failure).Class != tool.ClassUncertain {
			return attempt.Release(ctx, tx)
		}
		return nil
	})
	if err != nil {
		d.logFault(&u.call, "the end of an undo was not stored", err)
		d.Audit.Record(outcome)
	}
}

// undoError words a failure for the person. Only they get its Problems.
func (d *Dispatcher) undoError(ctx context.Context, u *undo, err error) error {
	notUndone := "the write was not undone"
	if u.req.DryRun {
		notUndone = "the write can't be undone now"
	}
	known, told := errors.AsType[*tool.Error](err)
	switch {
	case !told:
		return nothingRan(err)
	case known.Class == tool.ClassUncertain:
		d.logFault(&u.call, "the outcome of an undo is unknown", err)
		return ErrUndoUncertain
	case errors.Is(err, store.ErrUnavailable):
		return nothingRan(err)
	case known == errCredentialEnded:
		return identity.ErrUnauthenticated
	case known.Class == tool.ClassCancelled:
		return context.Canceled
	case known.Class == tool.ClassUnavailable, known.Class == tool.ClassStale:
		return &DecisionError{Obstacle: Unreached, Reason: notUndone + ": " + known.Message}
	}
	// What changed the data may be another undo of the same write.
	if now, _ := d.Journal.Find(ctx, u.write.ID); now != nil && now.WhyNot() != "" {
		return outdated("%s", now.WhyNot())
	}
	if known.Locked {
		return outdated("another transaction holds the rows, so %s. Try again shortly", notUndone)
	}
	// A provider that can't prepare the undo has not come to the data.
	if known.Class == tool.ClassConflict && u.undecided == nil {
		notUndone += ", because of a conflict"
	}
	if len(known.Problems) > 0 {
		return outdatedBy(notUndone+": "+strings.TrimSuffix(known.Message, ".")+".", u.screen.Problems(known.Problems), "")
	}
	return outdated("%s: %s", notUndone, known.Message)
}
