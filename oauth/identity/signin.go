package identity

import (
	"context"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

const (
	pendingLifetime = 5 * time.Minute
	pendingPerUser  = 10
)

// A method is the proof that a sign-in step rests on, for the security log.
type method string

const (
	byPassword     method = "password"
	byCode         method = "code" // in a failure, which can't tell the next two apart
	byTOTP         method = "totp"
	byRecoveryCode method = "recovery_code"
	byPasskey      method = "passkey"
	bySetUpLink    method = "set_up_link"
	byProvider     method = "external"
)

// A proof is a sign-in step that succeeded.
type proof struct {
	method  method
	address string

	// at is zero for a proof that was given just now.
	at time.Time
}

// A SignIn is how far a person has come in the browser.
type SignIn struct {
	// Session is the secret of a BrowserSession credential.
	Session string

	// Pending is set instead if a second step is needed. It is a one-time secret
	// that lasts five minutes.
	Pending string

	// TOTP and Passkey say which second steps the person has.
	TOTP, Passkey bool
}

func (in SignIn) needsSecondStep() bool { return in.TOTP || in.Passkey }

// SignInWithPassword is the first step in the browser. A failure is ErrSignIn
// or a *ThrottledError.
func (s *Service) SignInWithPassword(ctx context.Context, a Attempt) (SignIn, error) {
	user, err := s.checkPassword(ctx, a)
	if err != nil {
		return SignIn{}, err
	}
	return s.signInStep(ctx, func(tx *store.Tx) (SignIn, error) {
		if err := s.lockUnchanged(ctx, tx, user); err != nil {
			return SignIn{}, err
		}
		if err := s.uncountGuess(ctx, tx, user.Name, a.Address); err != nil {
			return SignIn{}, err
		}
		return s.passFirstStep(ctx, tx, user.Name, proof{method: byPassword, address: a.Address})
	})
}

// PendingSignIn describes the second step that a pending sign-in waits for. It
// returns ErrSignIn once that has finished or expired.
func (s *Service) PendingSignIn(ctx context.Context, pending string) (SignIn, error) {
	user, err := s.pendingUser(ctx, s.store, DigestOf(pending))
	if err != nil {
		return SignIn{}, err
	}
	in, err := secondSteps(ctx, s.store, user)
	if err != nil {
		return SignIn{}, err
	}
	in.Pending = pending
	return in, nil
}

// SignInWithCode takes a TOTP or recovery code as the second step. A wrong code
// leaves the sign-in pending.
func (s *Service) SignInWithCode(ctx context.Context, pending, code, address string) (SignIn, error) {
	digest := DigestOf(pending)
	// An ended sign-in or a throttled user only reads the store.
	user, err := s.pendingUser(ctx, s.store, digest)
	if err != nil {
		return SignIn{}, err
	}
	if err := s.checkLimit(ctx, s.store, codeCounter(user), wrongCodesPerUser); err != nil {
		return SignIn{}, err
	}
	return s.signInStep(ctx, func(tx *store.Tx) (SignIn, error) {
		if err := lockUsers(ctx, tx); err != nil {
			return SignIn{}, err
		}
		if _, err := s.pendingUser(ctx, tx, digest); err != nil {
			return SignIn{}, err
		}
		method, err := s.useCode(ctx, tx, user, code, address)
		if err != nil {
			return SignIn{}, err
		}
		if err := deleteOneTimeSecret(ctx, tx, digest); err != nil {
			return SignIn{}, err
		}
		return s.startSession(ctx, tx, user, proof{method: method, address: address})
	})
}

func (s *Service) signInStep(ctx context.Context, step func(*store.Tx) (SignIn, error)) (in SignIn, err error) {
	err = s.attempt(ctx, func(tx *store.Tx) (err error) {
		in, err = step(tx)
		return err
	})
	if err != nil {
		return SignIn{}, err
	}
	return in, nil
}

func (s *Service) pendingUser(ctx context.Context, r store.Reader, digest Digest) (string, error) {
	user, err := s.oneTimeSecretOwner(ctx, r, pendingSignIn, digest)
	if errors.Is(err, store.ErrNotFound) {
		return "", ErrSignIn
	}
	return user, err
}

func secondSteps(ctx context.Context, r store.Reader, user string) (in SignIn, err error) {
	err = r.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM totp_secrets WHERE user_name = $1),
		EXISTS (SELECT 1 FROM passkeys WHERE user_name = $1)`, user).Scan(&in.TOTP, &in.Passkey)
	return in, err
}

// passFirstStep gives a locked, active user a session, or a one-time secret for
// the second step.
func (s *Service) passFirstStep(ctx context.Context, tx *store.Tx, user string, by proof) (SignIn, error) {
	in, err := secondSteps(ctx, tx, user)
	if err != nil {
		return SignIn{}, err
	}
	if !in.needsSecondStep() {
		return s.startSession(ctx, tx, user, by)
	}
	if err := s.limitSignIns(ctx, tx, user); err != nil {
		return SignIn{}, err
	}
	record(tx, user, "", SecurityNote{Action: "second_step_asked", Method: string(by.method), Address: by.address})
	in.Pending, err = s.newOneTimeSecret(ctx, tx, pendingSignIn, user, pendingLifetime, pendingPerUser)
	return in, err
}

func (s *Service) startSession(ctx context.Context, tx *store.Tx, user string, by proof) (SignIn, error) {
	if err := s.limitSignIns(ctx, tx, user); err != nil {
		return SignIn{}, err
	}
	c := Credential{Kind: BrowserSession, User: user, Label: by.address, Scopes: []string{}, AuthenticatedAt: by.at}
	secret, err := s.issue(ctx, tx, &c, loginLifetime)
	if err != nil {
		return SignIn{}, err
	}
	record(tx, user, c.ID, SecurityNote{Action: "signed_in", Method: string(by.method), Address: by.address})
	return SignIn{Session: secret}, nil
}
