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

	// Address is the network address that the attempt came from.
	Address string
}

// Login returns a person's bearer secret for the REST API. A failure is
// ErrSignIn or a *ThrottledError.
func (s *Service) Login(ctx context.Context, a Attempt) (c Credential, secret string, err error) {
	user, err := s.checkPassword(ctx, a)
	if err != nil {
		return Credential{}, "", err
	}
	c = Credential{Kind: APILogin, User: user.Name, Scopes: []string{}}
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		current, err := s.lockUser(ctx, tx, user.Name)
		if err != nil {
			return err
		}
		if current.password != user.password || current.State != Active {
			return ErrSignIn // changed while the password was being hashed
		}
		if secret, err = s.issue(ctx, tx, &c, loginLifetime); err != nil {
			return err
		}
		record(tx, user.Name, c.ID, securityNote{Action: "signed_in", Address: a.Address})
		return s.refundGuess(ctx, tx, user.Name, a.Address)
	})
	if err != nil {
		return Credential{}, "", err
	}
	return c, secret, nil
}

// checkPassword holds a hashing slot throughout, which also bounds how fast
// strangers can make the store write.
func (s *Service) checkPassword(ctx context.Context, a Attempt) (User, error) {
	release, err := s.hasher.acquire(ctx)
	if err != nil {
		return User{}, err
	}
	defer release()
	if err := s.spendGuess(ctx, a.Name, a.Address); err != nil {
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
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		record(tx, user.Name, "", securityNote{Action: "sign_in_failed", Address: a.Address})
		return nil
	})
	if err != nil {
		return User{}, err
	}
	return User{}, ErrSignIn
}
