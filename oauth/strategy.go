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

// strategy makes and checks fosite's secrets. A secret is random, and is found
// by the hash of all of it, so finding its row proves it genuine.
type strategy struct{ *Server }

func newSecret(kind string) string {
	return "gatehouse_" + kind + strings.ToLower(rand.Text()+rand.Text())
}

func hashOf(secret string) []byte {
	digest := identity.DigestOf(secret)
	return digest[:]
}

// signatureOf is how fosite names a secret to storage: its hash and, for a
// refresh token, the grant that it names.
func signatureOf(secret, grant string) string { return string(hashOf(secret)) + grant }

func hashIn(signature string) []byte  { return []byte(signature[:sha256.Size]) }
func grantIn(signature string) string { return signature[sha256.Size:] }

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

func (strategy) GenerateAuthorizeCode(context.Context, fosite.Requester) (code, signature string, err error) {
	code = newSecret("code_")
	return code, signatureOf(code, ""), nil
}

func (strategy) GenerateAccessToken(context.Context, fosite.Requester) (token, signature string, err error) {
	token = newSecret("")
	return token, signatureOf(token, ""), nil
}

func (s strategy) GenerateRefreshToken(_ context.Context, request fosite.Requester) (token, signature string, err error) {
	token = s.signRefreshToken(newSecret("refresh_"), request.GetID())
	return token, signatureOf(token, request.GetID()), nil
}

func (strategy) AuthorizeCodeSignature(_ context.Context, code string) string {
	return signatureOf(code, "")
}

func (strategy) AccessTokenSignature(_ context.Context, token string) string {
	return signatureOf(token, "")
}

// RefreshTokenSignature names no grant for a token that the server didn't sign.
func (s strategy) RefreshTokenSignature(_ context.Context, token string) string {
	random, rest, _ := strings.Cut(token, ".")
	grant, _, _ := strings.Cut(rest, ".")
	if !hmac.Equal([]byte(token), []byte(s.signRefreshToken(random, grant))) {
		grant = ""
	}
	return signatureOf(token, grant)
}

func (s strategy) ValidateAuthorizeCode(_ context.Context, request fosite.Requester, _ string) error {
	return s.checkExpiry(request, fosite.AuthorizeCode)
}

// ValidateAccessToken is for fosite's introspection, which the bearer cache stands in for.
func (s strategy) ValidateAccessToken(_ context.Context, request fosite.Requester, _ string) error {
	return s.checkToken(request, fosite.AccessToken)
}

func (s strategy) ValidateRefreshToken(_ context.Context, request fosite.Requester, _ string) error {
	return s.checkToken(request, fosite.RefreshToken)
}

func (s strategy) checkToken(request fosite.Requester, kind fosite.TokenType) error {
	if sessionOf(request).owner != identity.Active {
		// The one error that fosite reports as invalid_grant.
		return fosite.ErrTokenExpired
	}
	return s.checkExpiry(request, kind)
}

func (s strategy) checkExpiry(request fosite.Requester, kind fosite.TokenType) error {
	if !s.cfg.Store.Now().Before(request.GetSession().GetExpiresAt(kind)) {
		return fosite.ErrTokenExpired
	}
	return nil
}
