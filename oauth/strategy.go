package oauth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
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

// mac signs text with the store's key for that purpose.
func (s *Server) mac(purpose, text string) string {
	mac := hmac.New(sha256.New, s.cfg.Store.Key(purpose))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// signRefreshToken makes a token name its grant, so that its second use is
// recognized after its row has gone. Otherwise a thief could refresh until the
// owner's token is forgotten.
func (s *Server) signRefreshToken(random, grant string) string {
	text := random + "." + grant
	return text + "." + s.mac("oauth refresh token", text)
}

// grantNamedBy returns "" for a token that the server didn't sign, and for a
// grant's first, which is made before the grant and whose row always stays.
func (s *Server) grantNamedBy(token string) string {
	random, rest, _ := strings.Cut(token, ".")
	grant, _, _ := strings.Cut(rest, ".")
	if !hmac.Equal([]byte(token), []byte(s.signRefreshToken(random, grant))) {
		return ""
	}
	return grant
}

// secrets is fosite's token strategy. A secret is random and is found by the
// hash of all of it, so nothing is left to validate. Expiry is checked when its
// row is read, by the store's clock.
type secrets struct{ x *exchange }

func withSignature(secret string) (string, string, error) {
	return secret, signatureOf(secret), nil
}

func (secrets) GenerateAuthorizeCode(context.Context, fosite.Requester) (string, string, error) {
	return withSignature(newSecret("code_"))
}

func (secrets) GenerateAccessToken(context.Context, fosite.Requester) (string, string, error) {
	return withSignature(newSecret(""))
}

func (s secrets) GenerateRefreshToken(context.Context, fosite.Requester) (string, string, error) {
	return withSignature(s.x.server.signRefreshToken(newSecret("refresh_"), s.x.grant.ID))
}

func (secrets) AuthorizeCodeSignature(_ context.Context, s string) string { return signatureOf(s) }
func (secrets) AccessTokenSignature(_ context.Context, s string) string   { return signatureOf(s) }
func (secrets) RefreshTokenSignature(_ context.Context, s string) string  { return signatureOf(s) }

func (secrets) ValidateAuthorizeCode(context.Context, fosite.Requester, string) error { return nil }
func (secrets) ValidateAccessToken(context.Context, fosite.Requester, string) error   { return nil }
func (secrets) ValidateRefreshToken(context.Context, fosite.Requester, string) error  { return nil }
