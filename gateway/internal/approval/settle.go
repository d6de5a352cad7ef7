package approval

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

const (
	// lease is how long after its last sign of life a run counts as lost.
	lease = 15 * time.Second

	// retention is how long an ended plan is kept. Its audit rows stay.
	retention = 30 * 24 * time.Hour

	// sweepLock is needed as every replica sweeps the same plans, in no fixed order.
	sweepLock = "plan sweep"
)

// ErrMoved is a plan that is no longer in the state that a move starts from.
var ErrMoved = errors.New("the plan was decided meanwhile")

// Lock keeps a plan waiting, with the effect that p has, until tx ends. Or it returns ErrMoved.
func (s *PlanStore) Lock(ctx context.Context, tx *store.Tx, p *Plan) error {
	return moved(tx.Exec(ctx, `UPDATE plans SET state = state WHERE id = $1 AND state = 'waiting' AND expires_at > $2 AND tried_by = $3`,
		p.ID, s.now(), p.TriedBy))
}

func moved(changed int64, err error) error {
	if err == nil && changed == 0 {
		return ErrMoved
	}
	return err
}

// End ends a waiting plan, or returns ErrMoved. by is empty if nobody decided.
func (s *PlanStore) End(ctx context.Context, tx *store.Tx, p *Plan, to State, by string, outcome Outcome) error {
	if err := s.Lock(ctx, tx, p); err != nil {
		return err
	}
	tx.Audit(p.Event(Note{Action: string(to), By: by, Reason: outcome.Reason}))
	return s.finish(ctx, tx, p, "", to, by, outcome)
}

func (s *PlanStore) finish(ctx context.Context, tx *store.Tx, p *Plan, claim string, to State, by string, outcome Outcome) error {
	sealed, err := s.seal(p.ID, "outcome", outcome)
	if err != nil {
		return err
	}
	if err := deleteEvidence(ctx, tx, p); err != nil {
		return err
	}
	return moved(tx.Exec(ctx, `UPDATE plans SET state = $1, decided_by = $2, outcome = $3, ended_at = $4, notify_at = 0 WHERE id = $5 AND claim = $6`,
		string(to), by, sealed, s.now(), p.ID, claim))
}

// A Claim is the one right to run a plan against an outside system.
type Claim struct {
	plans  *PlanStore
	plan   *Plan
	id, by string
}

// Claim moves a waiting plan to running, or returns ErrMoved. If nothing
// settles the claim before its lease ends, the plan is unknown for good.
func (s *PlanStore) Claim(ctx context.Context, tx *store.Tx, p *Plan, by string) (*Claim, error) {
	if err := s.Lock(ctx, tx, p); err != nil {
		return nil, err
	}
	c := &Claim{plans: s, plan: p, id: rand.Text(), by: by}
	tx.Audit(p.Event(Note{Action: string(Approved), By: by}))
	_, err := tx.Exec(ctx, `UPDATE plans SET state = 'running', decided_by = $1, claim = $2, lease_until = $3 WHERE id = $4`,
		by, c.id, s.now()+lease.Milliseconds(), p.ID)
	return c, err
}

// Keep renews the lease until ctx ends. One that has lapsed stays so.
func (c *Claim) Keep(ctx context.Context) {
	ticker := time.NewTicker(lease / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			// After a failure the next tick tries again.
			_, _ = c.plans.Store.Exec(ctx, `UPDATE plans SET lease_until = $1 WHERE id = $2 AND claim = $3 AND lease_until > $4`,
				c.plans.now()+lease.Milliseconds(), c.plan.ID, c.id, c.plans.now())
		}
	}
}

// Settle says how the run ended, also after the lease: the truth is better than
// unknown. Waiting gives up a claim under which nothing was changed. After the
// lease that is Failed, as the agent may have acted on unknown by then.
func (c *Claim) Settle(ctx context.Context, tx *store.Tx, to State, outcome Outcome) error {
	if to == Waiting {
		released, err := tx.Exec(ctx, `UPDATE plans SET state = 'waiting', decided_by = '', claim = ''
			WHERE id = $1 AND claim = $2 AND state = 'running' AND lease_until > $3`, c.plan.ID, c.id, c.plans.now())
		if err != nil {
			return err
		}
		if released > 0 {
			tx.Audit(c.plan.Event(Note{Action: string(Waiting), By: c.by}))
			return nil
		}
		to = Failed
	}
	if to != Approved {
		tx.Audit(c.plan.Event(Note{Action: string(to), By: c.by, Reason: outcome.Reason}))
	}
	return c.plans.finish(ctx, tx, c.plan, c.id, to, c.by, outcome)
}

// Sweep writes down the plans that have lapsed, drops old ones, and ends erasures that were cut short.
func (s *PlanStore) Sweep(ctx context.Context) error {
	if err := s.EndLapsed(ctx); err != nil {
		return err
	}
	err := s.Store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Lock(ctx, sweepLock); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `DELETE FROM plans WHERE ended_at BETWEEN 1 AND $1`, s.now()-retention.Milliseconds())
		return err
	})
	if err != nil {
		return err
	}
	return errors.Join(s.EraseQueued(ctx), s.sweepParts(ctx))
}

// EndLapsed writes down the plans that have ended by the clock or with their
// credential. Until then, the audit log has them as open.
func (s *PlanStore) EndLapsed(ctx context.Context) error {
	lapsed, err := s.list(ctx, s.Store, `WHERE p.ended_at = 0 AND NOT (`+isOpen+`) LIMIT 1000`)
	if err != nil || len(lapsed) == 0 {
		return err
	}
	return s.Store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Lock(ctx, sweepLock); err != nil {
			return err
		}
		for _, p := range lapsed {
			from := Waiting
			if p.State == Unknown {
				from = Running
			}
			ended, err := tx.Exec(ctx, `UPDATE plans SET state = $1, ended_at = $2, notify_at = 0 WHERE id = $3 AND state = $4`,
				string(p.State), s.now(), p.ID, string(from))
			if err != nil {
				return err
			}
			if ended > 0 {
				tx.Audit(p.Event(Note{Action: string(p.State), By: p.DecidedBy, Reason: p.Reason}))
			}
		}
		return nil
	})
}
