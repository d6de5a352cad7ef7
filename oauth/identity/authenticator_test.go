package identity_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/go-webauthn/webauthn/protocol/webauthncbor"

	"github.com/gatehouse/gatehouse/oauth/identity"
)

const origin = "http://localhost:8080"

// The flags of authenticator data.
const (
	userPresent  = 0x01
	userVerified = 0x04
	hasNewKey    = 0x40
)

// An authenticator is one passkey in software, with the browser around it.
type authenticator struct {
	f       *fixture
	id      []byte
	key     ed25519.PrivateKey
	handle  string
	origin  string
	flags   byte
	counter uint32
}

func (f *fixture) newAuthenticator() *authenticator {
	_, key, err := ed25519.GenerateKey(nil)
	f.is(err, nil)
	return &authenticator{f: f, id: []byte(rand.Text()), key: key, origin: origin, flags: userPresent | userVerified}
}

func base64URL(b []byte) string { return base64.RawURLEncoding.EncodeToString(b) }

func (a *authenticator) encode(marshal func(any) ([]byte, error), value any) []byte {
	encoded, err := marshal(value)
	a.f.is(err, nil)
	return encoded
}

func (a *authenticator) clientData(kind string, c identity.Ceremony) []byte {
	var options struct {
		PublicKey struct {
			Challenge string
			User      struct{ ID string }
		}
	}
	a.f.is(json.Unmarshal(c.Options, &options), nil)
	if a.handle == "" {
		a.handle = options.PublicKey.User.ID
	}
	return a.encode(json.Marshal, map[string]string{"type": kind, "challenge": options.PublicKey.Challenge, "origin": a.origin})
}

func (a *authenticator) data(flags byte) []byte {
	party := sha256.Sum256([]byte("localhost"))
	return binary.BigEndian.AppendUint32(append(party[:], a.flags|flags), a.counter)
}

func (a *authenticator) credential(response map[string]string) []byte {
	return a.encode(json.Marshal, map[string]any{"id": base64URL(a.id), "rawId": base64URL(a.id), "type": "public-key", "response": response})
}

func (a *authenticator) create(c identity.Ceremony) []byte {
	coseKey := a.encode(webauthncbor.Marshal, map[int]any{1: 1, 3: -8, -1: 6, -2: []byte(a.key[ed25519.SeedSize:])})
	data := slices.Concat(a.data(hasNewKey), make([]byte, 16), []byte{0, byte(len(a.id))}, a.id, coseKey)
	return a.credential(map[string]string{
		"clientDataJSON":    base64URL(a.clientData("webauthn.create", c)),
		"attestationObject": base64URL(a.encode(webauthncbor.Marshal, map[string]any{"fmt": "none", "attStmt": map[string]any{}, "authData": data})),
	})
}

func (a *authenticator) get(c identity.Ceremony) []byte {
	client, data := a.clientData("webauthn.get", c), a.data(0)
	digest := sha256.Sum256(client)
	return a.credential(map[string]string{
		"clientDataJSON":    base64URL(client),
		"authenticatorData": base64URL(data),
		"signature":         base64URL(ed25519.Sign(a.key, slices.Concat(data, digest[:]))),
		"userHandle":        a.handle,
	})
}

func (a *authenticator) register(user string) (recoveryCodes []string) {
	a.f.Helper()
	c, err := a.f.BeginPasskey(a.f.Context(), origin, user)
	a.f.is(err, nil)
	recoveryCodes, err = a.f.FinishPasskey(a.f.Context(), origin, user, c.State, "Laptop", a.create(c))
	a.f.is(err, nil)
	return recoveryCodes
}

func (a *authenticator) signIn(pending string) (identity.SignIn, error) {
	a.f.Helper()
	c, err := a.f.BeginPasskeySignIn(a.f.Context(), origin, pending)
	a.f.is(err, nil)
	return a.f.FinishPasskeySignIn(a.f.Context(), origin, c.State, a.get(c), "a")
}
