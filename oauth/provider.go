package oauth

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/ory/fosite"
	"github.com/ory/fosite/handler/oauth2"
	"github.com/ory/fosite/handler/pkce"
)

// provider returns a fosite whose storage is this exchange.
func (x *exchange) provider() *fosite.Fosite {
	config := &fosite.Config{
		EnforcePKCE:              true,
		RefreshTokenScopes:       []string{}, // a refresh token whatever the scopes
		ScopeStrategy:            fosite.ExactScopeStrategy,
		AudienceMatchingStrategy: fosite.ExactAudienceMatchingStrategy,
		ClientAuthenticationStrategy: func(context.Context, *http.Request, url.Values) (fosite.Client, error) {
			return publicClient(x.client.id), nil
		},
	}
	rows, strategy := storage{x}, secrets{x}
	config.TokenEndpointHandlers = fosite.TokenEndpointHandlers{
		&oauth2.AuthorizeExplicitGrantHandler{
			AccessTokenStrategy: strategy, RefreshTokenStrategy: strategy, AuthorizeCodeStrategy: strategy,
			CoreStorage: rows, TokenRevocationStorage: rows, Config: config,
		},
		&pkce.Handler{AuthorizeCodeStrategy: strategy, Storage: rows, Config: config},
		&oauth2.RefreshTokenGrantHandler{
			AccessTokenStrategy: strategy, RefreshTokenStrategy: strategy, TokenRevocationStorage: rows, Config: config,
		},
	}
	return &fosite.Fosite{Config: config}
}

func publicClient(id string) fosite.Client {
	return &fosite.DefaultClient{ID: id, Public: true, GrantTypes: []string{codeGrant, refreshGrant}}
}

// storage shows fosite the one secret that an exchange has loaded. fosite never
// sees scopes: they are the person's choice, and live in the grant.
type storage struct{ x *exchange }

// presented returns the request that the secret came from, with ifUsed if this
// is its second use.
func (s storage) presented(signature string, ifUsed error) (fosite.Requester, error) {
	if signature != s.x.signature {
		return nil, fosite.ErrNotFound
	}
	request := fosite.NewRequest()
	request.Client, request.Session = publicClient(s.x.issuedTo), new(fosite.DefaultSession)
	if code := s.x.code; code != nil {
		request.Form = url.Values{"redirect_uri": {code.redirect}, "code_challenge": {code.challenge}, "code_challenge_method": {"S256"}}
	}
	if s.x.used {
		return request, ifUsed
	}
	return request, nil
}

func (s storage) wrote(err error) error {
	if s.x.failure == nil {
		s.x.failure = err
	}
	return err
}

func (s storage) GetAuthorizeCodeSession(_ context.Context, signature string, _ fosite.Session) (fosite.Requester, error) {
	return s.presented(signature, fosite.ErrInvalidatedAuthorizeCode)
}

func (s storage) GetPKCERequestSession(_ context.Context, signature string, _ fosite.Session) (fosite.Requester, error) {
	return s.presented(signature, fosite.ErrNotFound)
}

func (s storage) GetRefreshTokenSession(_ context.Context, signature string, _ fosite.Session) (fosite.Requester, error) {
	return s.presented(signature, fosite.ErrInactiveToken)
}

func (s storage) InvalidateAuthorizeCodeSession(ctx context.Context, _ string) error {
	return s.wrote(s.x.redeem(ctx))
}

func (s storage) RotateRefreshToken(ctx context.Context, _, signature string) error {
	_, err := s.x.tx.Exec(ctx, `UPDATE oauth_refresh_tokens SET used = TRUE WHERE hash = $1`, hashBytes(signature))
	return s.wrote(err)
}

func (s storage) CreateAccessTokenSession(ctx context.Context, signature string, _ fosite.Requester) error {
	return s.wrote(s.x.addAccessToken(ctx, signature))
}

func (s storage) CreateRefreshTokenSession(ctx context.Context, signature, _ string, _ fosite.Requester) error {
	return s.wrote(s.x.addRefreshToken(ctx, signature))
}

// On a second use fosite revokes both kinds of token. Ending the grant does both.

func (s storage) RevokeRefreshToken(ctx context.Context, _ string) error {
	return s.wrote(s.x.endForReuse(ctx))
}
func (storage) RevokeAccessToken(context.Context, string) error { return nil }

// These rows go with their code or their grant, in Sweep.

func (storage) DeletePKCERequestSession(context.Context, string) error  { return nil }
func (storage) DeleteRefreshTokenSession(context.Context, string) error { return nil }

// No token request calls these.

func (storage) CreateAuthorizeCodeSession(context.Context, string, fosite.Requester) error {
	return errors.ErrUnsupported
}

func (storage) CreatePKCERequestSession(context.Context, string, fosite.Requester) error {
	return errors.ErrUnsupported
}

func (storage) GetAccessTokenSession(context.Context, string, fosite.Session) (fosite.Requester, error) {
	return nil, errors.ErrUnsupported
}

func (storage) DeleteAccessTokenSession(context.Context, string) error { return errors.ErrUnsupported }
