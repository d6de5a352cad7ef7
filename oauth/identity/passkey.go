package identity

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"
	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/store"
)

const maxPasskeys = 20

func registrationPlace(origin, user string) string {
	return "passkey registration/" + canonical(user) + "/" + origin
}

// BeginPasskey starts to register a passkey. origin is the console's, such as
// http://localhost:8080.
func (s *Service) BeginPasskey(ctx context.Context, origin, user string) (Ceremony, error) {
	party, err := relyingParty(origin)
	if err != nil {
		return Ceremony{}, err
	}
	owner, err := s.webAuthnUser(ctx, s.store, user)
	if err != nil {
		return Ceremony{}, err
	}
	if err := owner.checkPasskeyLimit(); err != nil {
		return Ceremony{}, err
	}
	options, session, err := party.BeginRegistration(owner,
		webauthn.WithResidentKeyRequirement(protocol.ResidentKeyRequirementPreferred),
		webauthn.WithExclusions(webauthn.Credentials(owner.passkeys).CredentialDescriptors()))
	if err != nil {
		return Ceremony{}, err
	}
	return s.newCeremony(options, ceremonyState{Session: *session}, registrationPlace(origin, user))
}

// FinishPasskey stores the passkey in the browser's response. It returns
// recovery codes if this is the user's first second factor.
func (s *Service) FinishPasskey(ctx context.Context, origin, user, state, label string, response []byte) (recoveryCodes []string, err error) {
	party, err := relyingParty(origin)
	if err != nil {
		return nil, err
	}
	if label = strings.TrimSpace(label); label == "" {
		label = "Passkey"
	}
	if err := checkLabel(label); err != nil {
		return nil, err
	}
	var begun ceremonyState
	if !s.openState(state, registrationPlace(origin, user), &begun) {
		return nil, refuse("adding this passkey took too long: start again")
	}
	owner, err := s.webAuthnUser(ctx, s.store, user)
	if err != nil {
		return nil, err
	}
	passkey, err := verifyRegistration(party, owner, begun.Session, response)
	if err != nil {
		return nil, refuse("the browser's passkey was not accepted (%.200s): start again", err.Error())
	}
	passkey.Attestation = webauthn.CredentialAttestation{} // large, and never read
	encoded, err := json.Marshal(passkey)
	if err != nil {
		return nil, err
	}
	return s.changeFactors(ctx, user, func(tx *store.Tx, user string, _ SignIn) error {
		owner, err := s.webAuthnUser(ctx, tx, user)
		if err != nil {
			return err
		}
		if err := owner.checkPasskeyLimit(); err != nil {
			return err
		}
		if err = s.useChallenge(ctx, tx, user, begun); err == nil {
			_, err = tx.Exec(ctx, `INSERT INTO passkeys (id, user_name, credential_id, record, label, created_at, used_at)
				VALUES ($1, $2, $3, $4, $5, $6, 0)`, ulid.Make().String(), user, passkey.ID, string(encoded), label, s.store.Now().UnixMilli())
		}
		if errors.Is(err, store.ErrDuplicate) {
			return refuse("this passkey was already added: start again to add another")
		}
		record(tx, user, "", SecurityNote{Action: "passkey_added", By: user, Label: label})
		return err
	})
}

func verifyRegistration(party *webauthn.WebAuthn, owner webAuthnUser, session webauthn.SessionData, response []byte) (*webauthn.Credential, error) {
	if len(response) > maxPasskeyResponse {
		return nil, errors.New("the response is too large")
	}
	parsed, err := protocol.ParseCredentialCreationResponseBytes(response)
	if err != nil {
		return nil, err
	}
	return party.CreateCredential(owner, session, parsed)
}

// RemovePasskey removes one of the user's own passkeys.
func (s *Service) RemovePasskey(ctx context.Context, user, id string) error {
	unknown := refuse("there is no such passkey: it may have been removed already")
	parsed, err := ulid.ParseStrict(id)
	if err != nil {
		return unknown
	}
	_, err = s.changeFactors(ctx, user, func(tx *store.Tx, user string, _ SignIn) error {
		var label string
		err := tx.QueryRow(ctx, `DELETE FROM passkeys WHERE user_name = $1 AND id = $2 RETURNING label`, user, parsed.String()).Scan(&label)
		if errors.Is(err, store.ErrNotFound) {
			return unknown
		}
		record(tx, user, "", SecurityNote{Action: "passkey_removed", By: user, Label: label})
		return err
	})
	return err
}

// AllowPasskeyAlone says whether a user's passkeys sign in with no password.
// The permission goes with the last passkey.
func (s *Service) AllowPasskeyAlone(ctx context.Context, user string, allow bool) error {
	_, err := s.changeFactors(ctx, user, func(tx *store.Tx, user string, had SignIn) error {
		action := "passkey_alone_forbidden"
		if allow {
			if !had.Passkey {
				return refuse("there is no passkey to sign in with: add one first")
			}
			u, err := findUser(ctx, tx, user)
			if err != nil {
				return err
			}
			if err := allowLocalSignIn(ctx, tx, u, "a passkey that works alone"); err != nil {
				return err
			}
			action = "passkey_alone_allowed"
		}
		record(tx, user, "", SecurityNote{Action: action, By: user})
		return setPasskeyAlone(ctx, tx, user, allow)
	})
	return err
}

// passkeyWorksAlone overrides a stored permission that the user may not have.
func passkeyWorksAlone(ctx context.Context, r store.Reader, u User) (allowed bool, err error) {
	if needed, err := needsProvider(ctx, r, u); needed || err != nil {
		return false, err
	}
	err = r.QueryRow(ctx, `SELECT passkey_alone FROM users WHERE name = $1`, u.Name).Scan(&allowed)
	return allowed, err
}

func setPasskeyAlone(ctx context.Context, tx *store.Tx, user string, allow bool) error {
	_, err := tx.Exec(ctx, `UPDATE users SET passkey_alone = $1 WHERE name = $2`, allow, user)
	return err
}
