package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/show"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/trial"
)

// A heldRead is the call of a saved query that reads and has `approval`. The gateway holds only
// writes, so it counts as one there. In the database it is a read like any other.
type heldRead struct{ set *changeSet }

func (h heldRead) step(facts tool.Facts) tool.Step {
	step := h.set.step(facts)
	step.Writes, step.Run, step.Preview = true, h.run, h.preview
	step.Trial = func(ctx context.Context, _ tool.TrialStarter) (tool.Effect, error) { return h.preview(ctx) }
	return step
}

// witness is never a write's, so that consent to a read lets no write run.
func (h heldRead) witness() string { return "read " + h.set.binding() }

// preview only plans the statement: the consent is to it and its values, whatever the rows.
func (h heldRead) preview(ctx context.Context) (tool.Effect, error) {
	s := h.set
	if err := s.plan(ctx); err != nil {
		return tool.Effect{}, s.failed(ctx, err, false)
	}
	summary := "Run a statement that reads no table"
	if tables := s.tables(); len(tables) > 0 {
		summary = "Read " + show.List(tables)
	}
	warning := fmt.Sprintf("Approval gives the agent the rows that the statement finds at that moment, up to %d.", s.db.policy.Limits().MaxRows)
	e, err := s.effect(trial.New(s.binding(), nil, nil), summary, []string{warning})
	e.Witness, e.OnlyReads, e.UndoNote = h.witness(), true, "It only reads, so there is nothing to undo."
	return e, err
}

func (h heldRead) run(ctx context.Context, scope tool.Scope) (tool.Result, error) {
	s, st := h.set, &h.set.statements[0]
	if scope.Approval != nil && scope.Approval.Witness != h.witness() {
		return tool.Result{}, differs(tool.Problem{Message: "it would now read other tables, or another database: " + s.db.address})
	}
	result, err := s.db.answerRead(ctx, s.caller, st, scope.AuditID)
	if _, told := errors.AsType[*tool.Error](err); err != nil && !told {
		// The gateway would take a plain error for a write that may have been applied.
		err = fmt.Errorf("%w: %w", &tool.Error{Class: tool.ClassUnavailable, Message: "the gateway could not read the rows"}, err)
	}
	result.Rules = s.db.rulesOf(s.caller, *st)
	return result, err
}
