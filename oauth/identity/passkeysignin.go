package identity

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"github.com/gatehouse/gatehouse/store"
)

func passkeySignInPlace(origin string) string { return "passkey sign-in/" + origin }

// BeginPasskeySignIn asks for a passkey as the second step of pending or, if
// that is empty, as the only step. It stores nothing.
func (s *Service) BeginPasskeySignIn(ctx context.Context, origin, pending string) (Ceremony, error) {
	party, err := relyingParty(origin)
	if err != nil {
		return Ceremony{}, err
	}
	if pending == "" {
		options, session, err := party.BeginDiscoverableLogin(webauthn.WithUserVerification(protocol.VerificationRequired))
		if err != nil {
			return Ceremony{}, err
		}
		return s.newCeremony(options, ceremonyState{Session: *session}, passkeySignInPlace(origin))
	}

	digest := DigestOf(pending)
	user, err := s.pendingUser(ctx, s.store, digest)
	if err != nil {
		return Ceremony{}, err
	}
	owner, err := s.webAuthnUser(ctx, s.store, user)
	if err != nil {
		return Ceremony{}, err
	}
	if len(owner.passkeys) == 0 {
		return Ceremony{}, refuse("this account has no passkey: enter a code instead")
	}
	// The first step vouches for a PIN that was set after the key was added.
	options, session, err := party.BeginLogin(owner, webauthn.WithLoginAuthorizeUVInitialization(true))
	if err != nil {
		return Ceremony{}, err
	}
	// The list could overflow a cookie, and the answer is checked against the store.
	session.AllowedCredentialIDs = nil
	return s.newCeremony(options, ceremonyState{Session: *session, Pending: &digest}, passkeySignInPlace(origin))
}

// FinishPasskeySignIn checks the browser's response, and gives a session.
func (s *Service) FinishPasskeySignIn(ctx context.Context, origin, state string, response []byte, address string) (SignIn, error) {
	var a assertion
	var err error
	if a.party, err = relyingParty(origin); err != nil {
		return SignIn{}, err
	}
	if len(response) > maxPasskeyResponse || !s.openState(state, passkeySignInPlace(origin), &a.state) {
		return SignIn{}, ErrSignIn
	}
	if a.response, err = protocol.ParseCredentialRequestResponseBytes(response); err != nil {
		return SignIn{}, ErrSignIn
	}
	err = s.store.QueryRow(ctx, `SELECT user_name, id FROM passkeys WHERE credential_id = $1`, a.response.RawID).Scan(&a.user, &a.id)
	if errors.Is(err, store.ErrNotFound) {
		return SignIn{}, ErrSignIn
	}
	if err != nil {
		return SignIn{}, err
	}
	// Once the log has its fill of failures, another one only reads the store.
	if _, err := s.verifyAssertion(ctx, s.store, a); err != nil {
		if !errors.Is(err, ErrSignIn) || s.checkLimit(ctx, s.store, failureCounter(a.user, byPasskey), loggedFailures) != nil {
			return SignIn{}, err
		}
		return SignIn{}, s.attempt(ctx, func(tx *store.Tx) error { return s.fail(ctx, tx, a.user, byPasskey, address) })
	}
	return s.signInStep(ctx, func(tx *store.Tx) (SignIn, error) {
		if err := s.useAssertion(ctx, tx, a); err != nil {
			return SignIn{}, err
		}
		return s.startSession(ctx, tx, a.user, proof{method: byPasskey, address: address})
	})
}

// An assertion is a response that claims to come from a registered passkey.
type assertion struct {
	party    *webauthn.WebAuthn
	state    ceremonyState
	response *protocol.ParsedCredentialAssertionData

	// id and user are those of the passkey.
	id, user string
}

// useAssertion verifies again under the lock, and uses up what works once.
func (s *Service) useAssertion(ctx context.Context, tx *store.Tx, a assertion) error {
	if err := lockUsers(ctx, tx); err != nil {
		return err
	}
	passkey, err := s.verifyAssertion(ctx, tx, a)
	if err != nil {
		return err
	}
	if err := s.useChallenge(ctx, tx, a.user, a.state); err != nil {
		return err
	}
	if a.state.Pending != nil {
		if err := deleteOneTimeSecret(ctx, tx, *a.state.Pending); err != nil {
			return err
		}
	}
	encoded, err := json.Marshal(passkey)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `UPDATE passkeys SET record = $1, used_at = $2 WHERE id = $3`, string(encoded), s.store.Now().UnixMilli(), a.id)
	return err
}

// verifyAssertion returns the passkey's updated record, or ErrSignIn.
func (s *Service) verifyAssertion(ctx context.Context, r store.Reader, a assertion) (*webauthn.Credential, error) {
	switch _, err := s.oneTimeSecretOwner(ctx, r, answeredChallenge, DigestOf(a.state.Session.Challenge)); {
	case err == nil:
		return nil, ErrSignIn
	case !errors.Is(err, store.ErrNotFound):
		return nil, err
	}
	owner, err := s.webAuthnUser(ctx, r, a.user)
	if err != nil {
		return nil, err
	}
	var passkey *webauthn.Credential
	var allowed bool
	if a.state.Pending == nil {
		if allowed, err = passkeyWorksAlone(ctx, r, owner.user); err != nil {
			return nil, err
		}
		find := func(_, _ []byte) (webauthn.User, error) { return owner, nil }
		passkey, err = a.party.ValidateDiscoverableLogin(find, a.state.Session, a.response)
		// Whoever finds a key that had no PIN could set one.
		allowed = allowed && err == nil && passkey.Flags.UserVerified
	} else {
		var waiting string
		if waiting, err = s.pendingUser(ctx, r, *a.state.Pending); err != nil {
			return nil, err
		}
		passkey, err = a.party.ValidateLogin(owner, a.state.Session, a.response)
		allowed = waiting == a.user && err == nil
	}
	if !allowed || owner.user.State != Active || passkey.Authenticator.CloneWarning {
		return nil, ErrSignIn
	}
	return passkey, nil
}
