package formstore

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

const (
	// maxRun is how long a second sending waits for the outcome of the first.
	maxRun = 45 * time.Second

	pollInterval = 25 * time.Millisecond
)

// ErrNoOutcome is a form that began to run, and left no outcome in time: its
// process died, or lost the store. It is reported once, and the form can then run again.
var ErrNoOutcome = errors.New("the form was sent before, and its outcome is unknown")

// A Sending is one form with one set of values. T is its outcome.
//
// Whoever gets the Claim runs the form, and then calls Finish if that changed
// something, and Release if not.
type Sending[T any] struct {
	Store *store.Store

	// Key is the same for two sendings if the second only repeats the first.
	Key string

	FormID string

	// Lifetime is how long a repeat is recognized.
	Lifetime time.Duration
}

// Claim returns nil if the caller is to run the form, or else the outcome of an earlier sending.
func (s Sending[T]) Claim(ctx context.Context) (*T, error) {
	for {
		now := s.Store.Now()
		claimed, err := s.Store.Exec(ctx, `INSERT INTO sent_forms (hash, form_hash, sent_at, expires_at) VALUES ($1, $2, $3, $4)
			ON CONFLICT (hash) DO UPDATE SET outcome = NULL, sent_at = $3, expires_at = $4 WHERE sent_forms.expires_at <= $3`,
			hashOf(s.Key), hashOf(s.FormID), now.UnixMilli(), now.Add(s.Lifetime).UnixMilli())
		if err != nil || claimed > 0 {
			return nil, err
		}
		if outcome, err := s.Await(ctx); err != nil || outcome != nil {
			return outcome, err
		}
	}
}

// Await returns the outcome of an earlier sending, once that has one. It returns
// nil if there was none, or it changed nothing.
func (s Sending[T]) Await(ctx context.Context) (*T, error) {
	tick := time.Tick(pollInterval)
	for {
		var sealed []byte
		var sent int64
		err := s.Store.QueryRow(ctx, `SELECT outcome, sent_at FROM sent_forms WHERE hash = $1 AND expires_at > $2`,
			hashOf(s.Key), s.Store.Now().UnixMilli()).Scan(&sealed, &sent)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return nil, nil
		case err != nil:
			return nil, err
		case sealed != nil:
			outcome := new(T)
			return outcome, unseal(s.Store, s.Key, sealed, outcome)
		case s.Store.Now().Sub(time.UnixMilli(sent)) > maxRun:
			return nil, cmp.Or(s.Release(ctx), ErrNoOutcome)
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Finish records the outcome, even if a repeat has given up waiting for it.
func (s Sending[T]) Finish(ctx context.Context, outcome T) error {
	sealed, err := seal(s.Store, s.Key, outcome)
	if err != nil {
		return err
	}
	now := s.Store.Now()
	_, err = s.Store.Exec(ctx, `INSERT INTO sent_forms (hash, form_hash, outcome, sent_at, expires_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (hash) DO UPDATE SET outcome = $3`, hashOf(s.Key), hashOf(s.FormID), sealed, now.UnixMilli(), now.Add(s.Lifetime).UnixMilli())
	return err
}

// Release lets the same values be sent again.
func (s Sending[T]) Release(ctx context.Context) error {
	_, err := s.Store.Exec(ctx, `DELETE FROM sent_forms WHERE hash = $1 AND outcome IS NULL`, hashOf(s.Key))
	return err
}

// Finished reports whether the form with this id has changed something, with any values.
func Finished(ctx context.Context, s *store.Store, formID string) (finished bool, err error) {
	err = s.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM sent_forms WHERE form_hash = $1 AND outcome IS NOT NULL)`, hashOf(formID)).Scan(&finished)
	return finished, err
}
