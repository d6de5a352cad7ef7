package identity

import (
	"context"
	"encoding/json"
	"net/url"
	"strings"
	"time"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"github.com/gatehouse/gatehouse/store"
)

const (
	ceremonyLifetime   = 5 * time.Minute
	maxPasskeyResponse = 32 << 10
)

// A Ceremony is a question for the browser's authenticator.
type Ceremony struct {
	// Options is the argument for navigator.credentials, with its binary
	// fields in base64url.
	Options json.RawMessage

	// State is sealed, and fits in a cookie. It lasts five minutes, or until
	// it is used with success.
	State string
}

type ceremonyState struct {
	Session webauthn.SessionData `json:"session"`

	// Pending is the sign-in whose second step this is, if it is one.
	Pending *Digest `json:"pending,omitempty"`
}

func (s *Service) newCeremony(options any, state ceremonyState, place string) (Ceremony, error) {
	encoded, err := json.Marshal(options)
	if err != nil {
		return Ceremony{}, err
	}
	sealed, err := s.sealState(state, place, ceremonyLifetime)
	return Ceremony{Options: encoded, State: sealed}, err
}

// useChallenge returns store.ErrDuplicate the second time. The mark outlasts
// the state, even for a replica whose clock is behind.
func (s *Service) useChallenge(ctx context.Context, tx *store.Tx, user string, state ceremonyState) error {
	return s.addOneTimeSecret(ctx, tx, answeredChallenge, DigestOf(state.Session.Challenge), user, 2*ceremonyLifetime)
}

func relyingParty(origin string) (*webauthn.WebAuthn, error) {
	address, err := url.Parse(origin)
	if err != nil || protocol.ValidateRPID(address.Hostname()) != nil {
		return nil, refuse("passkeys don't work at %.200q: open the console at localhost or a domain name, not an IP address", origin)
	}
	timeout := webauthn.TimeoutConfig{Timeout: ceremonyLifetime, TimeoutUVD: ceremonyLifetime}
	return webauthn.New(&webauthn.Config{
		RPID:                   strings.ToLower(address.Hostname()),
		RPDisplayName:          productName,
		RPOrigins:              []string{origin},
		AuthenticatorSelection: protocol.AuthenticatorSelection{UserVerification: protocol.VerificationPreferred},
		Timeouts:               webauthn.TimeoutsConfig{Login: timeout, Registration: timeout},

		// No extension's output is read, so an unasked one is harmless.
		ExtensionsUnsolicitedOutputPolicy: protocol.UnsolicitedOutputPolicyIgnore,
	})
}

// A webAuthnUser is a user as WebAuthn sees one.
type webAuthnUser struct {
	user     User
	handle   []byte
	passkeys []webauthn.Credential
}

func (h webAuthnUser) WebAuthnID() []byte                         { return h.handle }
func (h webAuthnUser) WebAuthnName() string                       { return h.user.Name }
func (h webAuthnUser) WebAuthnDisplayName() string                { return h.user.Name }
func (h webAuthnUser) WebAuthnCredentials() []webauthn.Credential { return h.passkeys }

func (h webAuthnUser) checkPasskeyLimit() error {
	if len(h.passkeys) >= maxPasskeys {
		return refuse("%d passkeys are the limit: remove one first", maxPasskeys)
	}
	return nil
}

func (s *Service) webAuthnUser(ctx context.Context, r store.Reader, name string) (webAuthnUser, error) {
	user, err := s.User(ctx, r, name)
	if err != nil {
		return webAuthnUser{}, err
	}
	passkeys, err := store.Collect(ctx, r, func(row store.Row) (passkey webauthn.Credential, err error) {
		var encoded []byte
		if err = row.Scan(&encoded); err == nil {
			err = json.Unmarshal(encoded, &passkey)
		}
		return passkey, err
	}, `SELECT record FROM passkeys WHERE user_name = $1 ORDER BY created_at, id`, user.Name)
	// Authenticators disclose a handle more freely than a name, so it is opaque.
	return webAuthnUser{user: user, handle: s.store.Key("passkey handle of " + user.Name), passkeys: passkeys}, err
}
