package identity

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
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

// These limits also hold for each guessWindow.
const (
	// Only someone who passed the first step can spend these, so a stranger
	// can't lock a person out.
	wrongCodesPerUser = 10

	// These two bound what a flood adds to the store.
	loggedFailures     = 100
	signInStepsPerUser = 200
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

// countGuess counts an attempt before it is looked at, so that concurrent ones
// can't pass the limit together. A throttled attempt only reads the store.
func (s *Service) countGuess(ctx context.Context, name, address string) error {
	counter := s.guessCounter(name)
	limits := []struct {
		counter string
		most    int64
	}{{counter + "from/" + address, guessesPerAddress}, {counter, guessesPerName}}

	for _, limit := range limits {
		if err := s.checkLimit(ctx, s.store, limit.counter, limit.most); err != nil {
			return err
		}
	}
	for _, limit := range limits {
		used, ends, err := s.counters.Add(ctx, limit.counter, 1, guessWindow)
		if err != nil {
			return err
		}
		if used > limit.most {
			return &ThrottledError{RetryAfter: ends.Sub(s.counters.Now())}
		}
	}
	return nil
}

// uncountGuess takes back the attempt that succeeded, and forgives its address.
// Guesses from elsewhere stay counted.
func (s *Service) uncountGuess(ctx context.Context, tx *store.Tx, name, address string) error {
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

func codeCounter(user string) string { return "wrong-codes/" + user }

// failureCounter is one for each method, so a flood of one hides no other.
func failureCounter(user string, by method) string { return "failures/" + string(by) + "/" + user }

// checkLimit returns a *ThrottledError if a counter has reached most.
func (s *Service) checkLimit(ctx context.Context, r store.Reader, counter string, most int64) error {
	used, ends, err := s.counters.Read(ctx, r, counter, guessWindow)
	if err == nil && used >= most {
		return &ThrottledError{RetryAfter: ends.Sub(s.counters.Now())}
	}
	return err
}

func (s *Service) count(ctx context.Context, tx *store.Tx, counter string) (used int64, err error) {
	used, _, err = s.counters.AddIn(ctx, tx, counter, 1, guessWindow)
	return used, err
}

// fail records a failed sign-in and returns ErrSignIn, for attempt to commit.
// All names that nobody has share one allowance of rows, as the empty user.
func (s *Service) fail(ctx context.Context, tx *store.Tx, user string, by method, address string) error {
	failures, err := s.count(ctx, tx, failureCounter(user, by))
	if err != nil {
		return err
	}
	if failures <= loggedFailures {
		record(tx, user, "", SecurityNote{Action: "sign_in_failed", Method: string(by), Address: address})
	}
	if failures == loggedFailures {
		record(tx, user, "", SecurityNote{Action: "sign_in_failures_muted", Method: string(by)})
	}
	return ErrSignIn
}

// limitSignIns counts a step that succeeded, as each one adds rows.
func (s *Service) limitSignIns(ctx context.Context, tx *store.Tx, user string) error {
	counter := "sign-ins/" + user
	if err := s.checkLimit(ctx, tx, counter, signInStepsPerUser); err != nil {
		return err
	}
	_, err := s.count(ctx, tx, counter)
	return err
}
