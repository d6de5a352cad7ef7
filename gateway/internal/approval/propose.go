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
	"maps"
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
	// A read whose answer was lost has applied nothing, so it may be proposed anew.
	if errors.Is(err, ErrNoPlan) || err == nil && p.State == Unknown && p.IsEgressRead() {
		return nil, nil
	}
	return p, err
}

// standsFor reports whether a waiting plan is still what a retry of its call proposes.
// A retry whose trial is put off knows no rows, so it finds the plan that has them,
// until an approval has found those out of date.
func (p *Plan) standsFor(retry *Plan) bool {
	switch {
	case p.Effect.Target != "" && p.Effect.Target != retry.Effect.Target:
		return false
	case p.Profile != retry.Profile || !maps.Equal(p.Call.Attributes, retry.Call.Attributes):
		return false
	case p.IsEgressRead() != retry.IsEgressRead():
		return false
	case bytes.Equal(p.Call.Witness, retry.Call.Witness):
		return true
	case p.conflicted:
		return false
	case retry.Effect.FormerWitness != "" && retry.Effect.FormerWitness == string(p.Call.Witness):
		return true
	case p.TriedBy != "":
		return bytes.Equal(p.Call.UntriedWitness, retry.Call.Witness)
	default:
		return retry.AwaitsTrial && !p.AwaitsTrial && p.Undoable != nil
	}
}

// Propose stores p as waiting, and returns it, or else the plan that the call
// repeats. A waiting plan whose effect is out of date gives way to p, as nobody
// could approve it any more.
func (s *PlanStore) Propose(ctx context.Context, key CallKey, p *Plan) (*Plan, error) {
	// Most retries end here, and store no rows in vain.
	earlier, err := s.Earlier(ctx, s.Store, key)
	if err != nil || earlier != nil && (earlier.State != Waiting || earlier.standsFor(p)) {
		return earlier, err
	}
	now := s.Store.Now().UTC().Truncate(time.Millisecond)
	p.ID, p.State, p.CreatedAt, p.ExpiresAt = ulid.MustNew(ulid.Timestamp(now), rand.Reader).String(), Waiting, now, now.Add(lifetime)
	sealed, err := s.sealPlan(ctx, p)
	if err != nil {
		return nil, err
	}
	err = s.Store.Write(ctx, func(tx *store.Tx) (err error) {
		if earlier, err = s.makeWay(ctx, tx, key, p); err != nil || earlier != nil {
			return err
		}
		return s.insert(ctx, tx, key, p, sealed)
	})
	if err != nil || earlier != nil {
		sealed.parts.discard(ctx, err)
		return earlier, err
	}
	select {
	case s.proposed <- struct{}{}:
	default:
	}
	return p, nil
}

// makeWay cancels the plan that p replaces, or returns the one that p repeats.
func (s *PlanStore) makeWay(ctx context.Context, tx *store.Tx, key CallKey, p *Plan) (*Plan, error) {
	if err := tx.Lock(ctx, "plans/"+p.Credential); err != nil {
		return nil, err
	}
	earlier, err := s.Earlier(ctx, tx, key)
	if err != nil || earlier == nil || earlier.State != Waiting || earlier.standsFor(p) {
		return earlier, err
	}
	err = s.End(ctx, tx, earlier, Cancelled, "", Outcome{Reason: "its data changed, and the same call was made again: see the plan " + p.ID})
	if errors.Is(err, ErrMoved) { // it was approved or tried just now
		return s.Earlier(ctx, tx, key)
	} else if err != nil {
		return nil, err
	}
	// Or retries against changing data could fill the store.
	return nil, deleteParts(ctx, tx, earlier)
}

func (s *PlanStore) insert(ctx context.Context, tx *store.Tx, key CallKey, p *Plan, sealed sealedPlan) error {
	var open int
	if err := tx.QueryRow(ctx, `SELECT count(*)`+fromPlans+`WHERE p.credential_id = $2 AND `+isOpen, s.now(), p.Credential).Scan(&open); err != nil {
		return err
	}
	if open >= perCredential {
		return &tool.Error{Class: "too_many_plans", Message: fmt.Sprintf(
			"this call needs approval, and %d plans of this credential already wait: ask a person to approve or reject some first", perCredential)}
	}
	if err := sealed.parts.flush(ctx, tx); err != nil {
		return err
	}
	tx.Audit(p.Event(Note{Action: ActionProposed, Reason: p.Held}))
	_, err := tx.Exec(ctx, `INSERT INTO plans (id, credential_id, tool, query_id, call_key, approvers, state, brief, content,
		decided_by, created_at, expires_at, ended_at, claim, lease_until, notify_at, notify_tries, parts_id)
		VALUES ($1, $2, $3, $4, $5, $6, 'waiting', $7, $8, '', $9, $10, 0, '', 0, $9, 0, $11)`,
		p.ID, p.Credential, p.Tool, p.QueryID, []byte(key), " "+strings.Join(p.Approvers, " ")+" ", sealed.brief, sealed.content,
		p.CreatedAt.UnixMilli(), p.ExpiresAt.UnixMilli(), sealed.parts.id)
	if err != nil {
		return err
	}
	return noteRecords(ctx, tx, p)
}
