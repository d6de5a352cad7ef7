package oauth

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"strings"

	"github.com/ory/fosite"

	"github.com/gatehouse/gatehouse/oauth/identity"
)

func newSecret(kind string) string {
	return "gatehouse_" + kind + strings.ToLower(rand.Text()+rand.Text())
}

func hashOf(secret string) []byte {
	digest := identity.DigestOf(secret)
	return digest[:]
}

// signatureOf is the hash as fosite passes it around, and hashBytes its inverse.
func signatureOf(secret string) string { return hex.EncodeToString(hashOf(secret)) }

func hashBytes(signature string) []byte {
	hash, _ := hex.DecodeString(signature) // signatureOf made it
	return hash
}

// secrets is fosite's token strategy. A secret is random and is found by the
// hash of all of it, so nothing is left to validate. Expiry is checked when its
// row is read, by the store's clock.
type secrets struct{}

func generate(kind string) (secret, signature string, err error) {
	secret = newSecret(kind)
	return secret, signatureOf(secret), nil
}

func (secrets) GenerateAuthorizeCode(context.Context, fosite.Requester) (string, string, error) {
	return generate("code_")
}

func (secrets) GenerateAccessToken(context.Context, fosite.Requester) (string, string, error) {
	return generate("")
}

func (secrets) GenerateRefreshToken(context.Context, fosite.Requester) (string, string, error) {
	return generate("refresh_")
}

func (secrets) AuthorizeCodeSignature(_ context.Context, s string) string { return signatureOf(s) }
func (secrets) AccessTokenSignature(_ context.Context, s string) string   { return signatureOf(s) }
func (secrets) RefreshTokenSignature(_ context.Context, s string) string  { return signatureOf(s) }

func (secrets) ValidateAuthorizeCode(context.Context, fosite.Requester, string) error { return nil }
func (secrets) ValidateAccessToken(context.Context, fosite.Requester, string) error   { return nil }
func (secrets) ValidateRefreshToken(context.Context, fosite.Requester, string) error  { return nil }
