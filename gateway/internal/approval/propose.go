package approval

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/gateway/internal/vault"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

const (
	lifetime      = 7 * 24 * time.Hour
	perCredential = 100

	// replayTime is how long after a plan ran the same call gets its outcome.
	replayTime = 10 * time.Minute
)

// A CallKey is equal for calls that ask for the same thing.
type CallKey []byte

// KeyOf goes by what tokens stand for, so a retry has the same key in another session.
func (s *PlanStore) KeyOf(credential, toolName string, args map[string]any, tokens vault.Snapshot) (CallKey, error) {
	mac := hmac.New(sha256.New, s.callKey)
	err := json.NewEncoder(mac).Encode([]any{credential, toolName, tokens.Within(args)})
	return mac.Sum(nil), err
}

// Earlier returns the plan that a call repeats: one that is open, or that ran,
// or may have, a moment ago. It returns nil if there is none.
func (s *PlanStore) Earlier(ctx context.Context, r store.Reader, key CallKey) (*Plan, error) {
	p, err := s.one(ctx, r, `WHERE p.call_key = $2 AND (`+isOpen+` OR `+state+` IN ('approved', 'unknown') AND (p.ended_at = 0 OR p.ended_at > $3))
		ORDER BY p.created_at DESC LIMIT 1`, []byte(key), s.now()-replayTime.Milliseconds())
	if errors.Is(err, ErrNoPlan) {
		return nil, nil
	}
	return p, err
}

// Propose stores p as waiting, and returns it, or else the plan that the call
// repeats. A waiting plan whose effect is out of date gives way to p, as nobody
// could approve it any more.
func (s *PlanStore) Propose(ctx context.Context, key CallKey, p *Plan) (*Plan, error) {
	now := s.Store.Now().UTC().Truncate(time.Millisecond)
	p.ID, p.State, p.CreatedAt, p.ExpiresAt = ulid.MustNew(ulid.Timestamp(now), rand.Reader).String(), Waiting, now, now.Add(lifetime)
	var earlier *Plan
	err := s.Store.Write(ctx, func(tx *store.Tx) (err error) {
		if err := tx.Lock(ctx, "plans/"+p.Credential); err != nil {
			return err
		}
		if earlier, err = s.Earlier(ctx, tx, key); err != nil {
			return err
		}
		if earlier != nil && earlier.State == Waiting && !bytes.Equal(earlier.Call.Witness, p.Call.Witness) {
			err = s.End(ctx, tx, earlier, Cancelled, "", Outcome{Reason: "its data changed, and the same call was made again: see the plan " + p.ID})
			if err != nil && !errors.Is(err, ErrMoved) {
				return err
			}
			// It may have been approved just now.
			if earlier, err = s.Earlier(ctx, tx, key); err != nil {
				return err
			}
		}
		if earlier != nil {
			return nil
		}
		return s.insert(ctx, tx, key, p)
	})
	if err != nil || earlier != nil {
		return earlier, err
	}
	select {
	case s.proposed <- struct{}{}:
	default:
	}
	return p, nil
}

func (s *PlanStore) insert(ctx context.Context, tx *store.Tx, key CallKey, p *Plan) error {
	var open int
	if err := tx.QueryRow(ctx, `SELECT count(*)`+fromPlans+`WHERE p.credential_id = $2 AND `+isOpen, s.now(), p.Credential).Scan(&open); err != nil {
		return err
	}
	if open >= perCredential {
		return &tool.Error{Class: "too_many_plans", Message: fmt.Sprintf(
			"this call needs approval, and %d plans of this credential already wait: ask a person to approve or reject some first", perCredential)}
	}
	brief, briefErr := s.seal(p.ID, "brief", p.Brief)
	sealed, err := s.seal(p.ID, "content", content{Call: p.Call, Effect: *p.Effect})
	if err := errors.Join(briefErr, err); err != nil {
		return err
	}
	tx.Audit(p.Event(Note{Action: ActionProposed, Reason: p.Held}))
	_, err = tx.Exec(ctx, `INSERT INTO plans (id, credential_id, tool, query_id, call_key, approvers, state, brief, content,
		decided_by, created_at, expires_at, ended_at, claim, lease_until, notify_at, notify_tries)
		VALUES ($1, $2, $3, $4, $5, $6, 'waiting', $7, $8, '', $9, $10, 0, '', 0, $9, 0)`,
		p.ID, p.Credential, p.Tool, p.QueryID, []byte(key), " "+strings.Join(p.Approvers, " ")+" ", brief, sealed,
		p.CreatedAt.UnixMilli(), p.ExpiresAt.UnixMilli())
	return err
}
