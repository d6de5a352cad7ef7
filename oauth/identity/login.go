package identity

import (
	"context"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

const loginLifetime = 12 * time.Hour

// ErrSignIn is every failed sign-in, whatever its cause.
var ErrSignIn = errors.New("the user name, password or code is wrong")

// An Attempt is what a person offers to sign in.
type Attempt struct {
	Name, Password string

	// Code is a TOTP or recovery code. Only Login reads it.
	Code string

	// Address is the network address that the attempt came from.
	Address string
}

// Login returns a person's bearer secret for the REST API. A user with a second
// factor needs a code. A failure is ErrSignIn or a *ThrottledError.
func (s *Service) Login(ctx context.Context, a Attempt) (c Credential, secret string, err error) {
	user, err := s.checkPassword(ctx, a)
	if err != nil {
		return Credential{}, "", err
	}
	c = Credential{Kind: APILogin, User: user.Name, Label: a.Address, Scopes: []string{}}
	err = s.attempt(ctx, func(tx *store.Tx) error {
		if err := s.lockUnchanged(ctx, tx, user); err != nil {
			return err
		}
		steps, err := secondSteps(ctx, tx, user.Name)
		if err != nil {
			return err
		}
		method := byPassword
		if steps.needsSecondStep() {
			method, err = s.useCode(ctx, tx, user.Name, a.Code, a.Address)
			if _, throttled := errors.AsType[*ThrottledError](err); throttled {
				// Saying so would confirm the password.
				return s.fail(ctx, tx, user.Name, byCode, a.Address)
			}
			if err != nil {
				return err
			}
		}
		if secret, err = s.issue(ctx, tx, &c, loginLifetime); err != nil {
			return err
		}
		record(tx, user.Name, c.ID, SecurityNote{Action: "signed_in", Method: string(method), Address: a.Address})
		return s.uncountGuess(ctx, tx, user.Name, a.Address)
	})
	if err != nil {
		return Credential{}, "", err
	}
	return c, secret, nil
}

// attempt is a transaction that also commits when fn returns ErrSignIn, so
// that the failure is counted and recorded.
func (s *Service) attempt(ctx context.Context, fn func(*store.Tx) error) error {
	var failure error
	err := s.store.Write(ctx, func(tx *store.Tx) error {
		err := fn(tx)
		if errors.Is(err, ErrSignIn) {
			failure, err = err, nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return failure
}

// lockUnchanged fails if the user changed while its password was being hashed.
func (s *Service) lockUnchanged(ctx context.Context, tx *store.Tx, user User) error {
	current, err := s.lockUser(ctx, tx, user.Name)
	if err == nil && (current.password != user.password || current.State != Active) {
		return ErrSignIn
	}
	return err
}

// checkPassword holds a hashing slot throughout, which also bounds how fast
// strangers can make the store write.
func (s *Service) checkPassword(ctx context.Context, a Attempt) (User, error) {
	release, err := s.hasher.acquire(ctx)
	if err != nil {
		return User{}, err
	}
	defer release()
	if err := s.countGuess(ctx, a.Name, a.Address); err != nil {
		return User{}, err
	}
	user, err := findUser(ctx, s.store, a.Name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return User{}, err
	}
	if user.password.matches(a.Password) && user.State == Active {
		return user, nil
	}
	// A name that nobody has is left out of the row: it may be a password.
	return User{}, s.attempt(ctx, func(tx *store.Tx) error { return s.fail(ctx, tx, user.Name, byPassword, a.Address) })
}
