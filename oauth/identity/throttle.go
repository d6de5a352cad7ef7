package identity

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

// Guesses are counted for each name, known or not, so a throttle reveals no
// user. The low limit binds one address, so a stranger can't cheaply lock a
// person out; the high one binds a guesser with many addresses.
const (
	guessWindow       = 15 * time.Minute
	guessesPerAddress = 5
	guessesPerName    = 25
)

// A ThrottledError is an attempt that was not looked at.
type ThrottledError struct{ RetryAfter time.Duration }

func (e *ThrottledError) Error() string {
	return fmt.Sprintf("too many attempts: try again in %s", max(e.RetryAfter.Round(time.Second), time.Second))
}

// guessCounter hides the name, as people type passwords there by mistake.
func (s *Service) guessCounter(name string) string {
	mac := hmac.New(sha256.New, s.store.Key("sign-in throttle"))
	mac.Write([]byte(canonical(name)))
	return "guess/" + hex.EncodeToString(mac.Sum(nil)[:16]) + "/"
}

// spendGuess counts an attempt before it is looked at, so that concurrent ones
// can't pass the limit together. A throttled attempt only reads the store.
func (s *Service) spendGuess(ctx context.Context, name, address string) error {
	counter, now := s.guessCounter(name), s.store.Now()
	limits := []struct {
		counter string
		most    int64
	}{{counter + "from/" + address, guessesPerAddress}, {counter, guessesPerName}}

	for _, limit := range limits {
		var ends int64
		err := s.store.QueryRow(ctx, `SELECT ends_at FROM counters WHERE name = $1 AND used >= $2 AND ends_at > $3`,
			limit.counter, limit.most, now.UnixMilli()).Scan(&ends)
		if err == nil {
			return &ThrottledError{RetryAfter: time.UnixMilli(ends).Sub(now)}
		}
		if !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	for _, limit := range limits {
		used, ends, err := s.store.Count(ctx, limit.counter, 1, guessWindow)
		if err != nil {
			return err
		}
		if used > limit.most {
			return &ThrottledError{RetryAfter: ends.Sub(now)}
		}
	}
	return nil
}

// refundGuess takes back the attempt that succeeded, and forgives its address.
// Guesses from elsewhere stay counted.
func (s *Service) refundGuess(ctx context.Context, tx *store.Tx, name, address string) error {
	counter := s.guessCounter(name)
	if _, err := tx.Exec(ctx, `DELETE FROM counters WHERE name = $1`, counter+"from/"+address); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `UPDATE counters SET used = used - 1 WHERE name = $1 AND used > 0`, counter)
	return err
}

func (s *Service) forgetFailures(ctx context.Context, tx *store.Tx, name string) error {
	_, err := tx.Exec(ctx, `DELETE FROM counters WHERE name LIKE $1`, s.guessCounter(name)+"%")
	return err
}
