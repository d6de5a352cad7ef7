package approval

import (
	"context"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// trialTime is how long a trial that never ends, as after a crash, keeps others out.
const trialTime = 2 * time.Minute

// ErrTrialRunning is a plan whose trial has begun, and not ended.
var ErrTrialRunning = errors.New("the plan's trial is already running: look at the plan again shortly")

// BeginTrial records that a person starts the trial of a plan, which goes on waiting.
// It returns ErrMoved or ErrTrialRunning if they are too late.
func (s *PlanStore) BeginTrial(ctx context.Context, tx *store.Tx, p *Plan, by string) error {
	if err := s.Lock(ctx, tx, p); err != nil {
		return err
	}
	// An end that lies far ahead was set before the clock stepped back.
	begun, err := tx.Exec(ctx, `UPDATE plans SET trial_until = $1 WHERE id = $2 AND (trial_until <= $3 OR trial_until > $4)`,
		s.now()+trialTime.Milliseconds(), p.ID, s.now(), s.now()+2*trialTime.Milliseconds())
	if err == nil && begun == 0 {
		return ErrTrialRunning
	}
	tx.Audit(p.Event(Note{Action: ActionTrialStarted, By: by}))
	return err
}

// AbandonTrial lets the trial be started again. If it fails, trialTime does that.
func (s *PlanStore) AbandonTrial(ctx context.Context, p *Plan) {
	_, _ = s.Store.Exec(context.WithoutCancel(ctx), `UPDATE plans SET trial_until = 0 WHERE id = $1`, p.ID)
}

// EndTrial gives a waiting plan the effect that its trial found, or returns ErrMoved.
func (s *PlanStore) EndTrial(ctx context.Context, p *Plan, by string, effect tool.Effect) error {
	tried := *p
	tried.Call.UntriedWitness = p.Call.Witness
	tried.SetEffect(effect)
	sealed, err := s.sealPlan(ctx, &tried)
	if err != nil {
		return err
	}
	err = s.Store.Write(ctx, func(tx *store.Tx) error {
		if err := s.Lock(ctx, tx, p); err != nil {
			return err
		}
		if err := deleteParts(ctx, tx, p); err != nil {
			return err
		}
		if err := sealed.parts.flush(ctx, tx); err != nil {
			return err
		}
		if err := noteRecords(ctx, tx, &tried); err != nil {
			return err
		}
		tx.Audit(p.Event(Note{Action: ActionTried, By: by}))
		_, err := tx.Exec(ctx, `UPDATE plans SET brief = $1, content = $2, parts_id = $3, tried_by = $4, conflicted = FALSE WHERE id = $5`,
			sealed.brief, sealed.content, sealed.parts.id, by, p.ID)
		return err
	})
	if err != nil {
		sealed.parts.discard(ctx, err)
	}
	return err
}

// NoteConflict records that an approval found the effect out of date. A retry whose
// trial is put off can't find that by itself, and may then replace the plan.
func (s *PlanStore) NoteConflict(ctx context.Context, p *Plan) error {
	_, err := s.Store.Exec(ctx, `UPDATE plans SET conflicted = TRUE WHERE id = $1 AND tried_by = $2`, p.ID, p.TriedBy)
	return err
}
