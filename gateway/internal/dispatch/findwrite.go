package dispatch

import (
	"context"
	"errors"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/journal"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// FindWrite returns the entry of the write that a plan's id or an audit id stands
// for, whether or not the person may undo it. Its error is journal.ErrNoWrite,
// or a *DecisionError for a plan that has no entry.
func (d *Dispatcher) FindWrite(ctx context.Context, person tool.Caller, id string) (*journal.Entry, error) {
	parsed, err := ulid.ParseStrict(id)
	if err != nil {
		return nil, journal.ErrNoWrite
	}
	write, err := d.Journal.Find(ctx, parsed.String())
	if !errors.Is(err, journal.ErrNoWrite) {
		return write, err
	}
	planID, err := d.Plans.HeldAs(ctx, parsed.String())
	if err != nil {
		return nil, err
	}
	if planID == "" {
		planID = parsed.String()
	} else if write, err := d.Journal.Find(ctx, planID); !errors.Is(err, journal.ErrNoWrite) {
		return write, err
	}

	plan, err := d.Plans.Get(ctx, planID)
	if errors.Is(err, approval.ErrNoPlan) {
		return nil, journal.ErrNoWrite
	} else if err != nil {
		return nil, err
	}
	if reason := d.WhyForbidden(person, plan.Approvers, plan.User); reason != "" {
		return nil, &DecisionError{Obstacle: Forbidden, Reason: reason}
	}
	switch plan.State {
	case approval.Running:
		return nil, outdated("the plan is still running: try again once it has ended")
	case approval.Approved, approval.Unknown:
		return nil, outdated("the plan can't be undone: it changed nothing, or kept nothing with which to take it back")
	default:
		return nil, outdated("the plan never ran, so there is nothing to undo: its status is %s", plan.State)
	}
}
