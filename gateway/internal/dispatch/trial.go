package dispatch

import (
	"context"
	"errors"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/internal/tracing"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// StartTrial runs the trial that a plan awaits, for a person who may approve it. The
// plan goes on waiting, with the effect that was found. Its errors are those of Approve.
func (d *Dispatcher) StartTrial(ctx context.Context, auth access.Auth, id string) error {
	_, err := d.review(ctx, tracing.Trial, auth, id, func(ctx context.Context, r review) (Decision, error) {
		switch err := d.checkFourEyes(r); {
		case err != nil:
			return Decision{}, err
		case r.plan.TriedBy != "":
			return Decision{}, outdated("%s has already run the plan's trial", r.plan.TriedBy)
		case !r.plan.AwaitsTrial:
			return Decision{}, outdated("the plan awaits no trial")
		}
		return repeatIfStale(func() (Decision, error) { return Decision{State: approval.Waiting}, d.runTrial(ctx, r) })
	})
	return err
}

func (d *Dispatcher) runTrial(ctx context.Context, r review) error {
	c, err := d.prepareAgain(ctx, r)
	if err != nil {
		return err
	}
	if c.step.Trial == nil {
		return d.obstacle(c, &tool.Error{Class: tool.ClassConflict})
	}
	by := r.person.Caller.User
	err = d.Store.Write(ctx, func(tx *store.Tx) error {
		if err := d.Plans.BeginTrial(ctx, tx, r.plan, by); err != nil {
			return err
		}
		return r.confirm(ctx, tx)
	})
	if errors.Is(err, approval.ErrTrialRunning) {
		return outdated("%s", err)
	} else if err != nil {
		return nothingRan(err)
	}

	// The effect's rows are the provider's code too.
	_, err = contract.Guard(func() (Decision, error) {
		effect, err := d.tryOnTarget(ctx, r, c)
		if err != nil {
			return Decision{}, d.trialObstacle(c, err)
		}
		return Decision{}, d.Plans.EndTrial(ctx, r.plan, by, effect)
	})
	if err != nil {
		d.Plans.AbandonTrial(ctx, r.plan)
	}
	return nothingRan(err)
}

// tryOnTarget lasts as long as the credentials of the approver and of the agent do. It
// first asks as a contained agent, which reaches nothing, so that no trigger fires on
// a system that the plan doesn't name.
func (d *Dispatcher) tryOnTarget(ctx context.Context, r review, c *call) (effect tool.Effect, err error) {
	ctx, stopApprover := d.Authority.Watch(ctx, r.person)
	defer stopApprover()
	ctx, stopAgent := d.Authority.Watch(ctx, c.principal)
	defer stopAgent()
	for _, starter := range []tool.TrialStarter{tool.ByContainedAgent, tool.ByApprover} {
		if effect, err = contract.Guard(func() (tool.Effect, error) { return c.step.Trial(ctx, starter) }); err != nil {
			return effect, err
		}
		if effect.Target != r.plan.Effect.Target {
			return effect, &tool.Error{Class: tool.ClassConflict, Problems: []tool.Problem{otherTarget(r.plan.Effect, &effect)}}
		}
		if !effect.AwaitsTrial {
			return effect, nil
		}
	}
	return effect, errors.New("the provider put off a trial that an approver started")
}

// trialObstacle tells a write that fails from a trial that could not be run.
func (d *Dispatcher) trialObstacle(c *call, err error) error {
	if known := describe(err); endOf(err) == approval.Waiting || known.Locked || known.Class == tool.ClassCancelled {
		return d.obstacle(c, err)
	}
	return outdated("the trial failed and was rolled back, and the plan still waits. The cause: %s", describe(err).Message)
}
