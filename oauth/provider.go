package oauth

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/ory/fosite"
	"github.com/ory/fosite/handler/oauth2"
	"github.com/ory/fosite/handler/pkce"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// newProvider builds the server's one fosite. It sets no lifespans: fosite would
// count them from the system's clock, and every date here is by the store's.
func newProvider(s *Server) *fosite.Fosite {
	config := &fosite.Config{
		EnforcePKCE:            true,
		MinParameterEntropy:    1, // the least: fosite reads anything lower as 8
		OmitRedirectScopeParam: true,
		RefreshTokenScopes:     []string{}, // a refresh token whatever the scopes

		// Clients register no scopes. A grant's are the groups that the person ticked.
		ScopeStrategy:            func([]string, string) bool { return true },
		AudienceMatchingStrategy: fosite.ExactAudienceMatchingStrategy,
	}
	rows, secrets := storage{s}, strategy{s}
	proofs := &pkce.Handler{AuthorizeCodeStrategy: secrets, Storage: rows, Config: config}
	codes := &oauth2.AuthorizeExplicitGrantHandler{
		AccessTokenStrategy: secrets, RefreshTokenStrategy: secrets, AuthorizeCodeStrategy: secrets,
		CoreStorage: rows, TokenRevocationStorage: grantEnder{rows, codeReused}, Config: config,
	}
	refreshes := &oauth2.RefreshTokenGrantHandler{
		AccessTokenStrategy: secrets, RefreshTokenStrategy: secrets,
		TokenRevocationStorage: grantEnder{rows, refreshTokenReused}, Config: config,
	}
	config.AuthorizeEndpointHandlers = fosite.AuthorizeEndpointHandlers{codes, proofs}
	// PKCE goes first. A used code lies in browser histories and proxy logs, and
	// must not end its grant without the verifier.
	config.TokenEndpointHandlers = fosite.TokenEndpointHandlers{proofs, codes, refreshes}
	config.RevocationHandlers = fosite.RevocationHandlers{&oauth2.TokenRevocationHandler{
		AccessTokenStrategy: secrets, RefreshTokenStrategy: secrets,
		TokenRevocationStorage: revocationStorage{grantEnder{rows, applicationAsked}},
	}}
	return fosite.NewOAuth2Provider(rows, config)
}

// storage is the store as fosite sees it. The id of a fosite request is the id
// of its grant.
type storage struct{ *Server }

// A session is what fosite carries from a code or token to those that follow it.
type session struct {
	fosite.DefaultSession

	// consent is set for a code, with the grants that it replaces.
	consent  identity.TokenRequest
	replaces []string

	// owner and serial are set for a token. A grant's refresh tokens count from 1.
	owner  identity.State
	serial int
}

func (s *session) Clone() fosite.Session {
	clone := *s
	clone.ExpiresAt = maps.Clone(s.ExpiresAt)
	return &clone
}

func sessionOf(request fosite.Requester) *session { return request.GetSession().(*session) }

// A call is one use of the provider. It reaches storage in the context.
type call struct {
	// address is the caller's, for the security log.
	address string

	// tx is set while fosite issues a code or tokens.
	tx *store.Tx

	// arrived is when a token request came in.
	arrived time.Time

	// raced is set once another request has used the secret that this one found unused.
	raced bool

	// failure is storage's first error. fosite drops some, and blames others on
	// the client, which would then discard a connection that is sound.
	failure error
}

type callKey struct{}

func withCall(ctx context.Context, address string) context.Context {
	return context.WithValue(ctx, callKey{}, &call{address: address})
}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

// write runs fn in a transaction that storage joins.
func (s *Server) write(ctx context.Context, fn func(*store.Tx) error) error {
	c := callOf(ctx)
	defer func() { c.tx = nil }()
	return s.cfg.Store.Write(ctx, func(tx *store.Tx) error {
		c.tx = tx
		return fn(tx)
	})
}

func (s storage) reader(ctx context.Context) store.Reader {
	if tx := callOf(ctx).tx; tx != nil {
		return tx
	}
	return s.cfg.Store
}

// toFosite passes on an error of storage, and keeps it for fromFosite.
func toFosite(ctx context.Context, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return fosite.ErrNotFound
	}
	if c := callOf(ctx); c.failure == nil {
		c.failure = err
	}
	return err
}

// fromFosite turns the provider's error into a *refusal, or into the failure
// behind it.
func fromFosite(ctx context.Context, err error) error {
	e, ok := errors.AsType[*fosite.RFC6749Error](err)
	switch {
	case !ok:
		return err
	case callOf(ctx).failure != nil:
		return callOf(ctx).failure
	case errors.Is(e, fosite.ErrInvalidClient):
		return errUnknownClient()
	case errors.Is(e, fosite.ErrNotFound), errors.Is(e, fosite.ErrTokenExpired):
		return errInvalidGrant()
	case e.CodeField >= http.StatusInternalServerError:
		return errors.Join(e, e.Cause())
	}
	// RFC 6749 allows only these characters in a description.
	return &refusal{e.CodeField, e.ErrorField, strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || r == '"' || r == '\\' {
			return '\''
		}
		return r
	}, e.HintField)}
}

// fositeRequest shows fosite only the named parameters. It would refuse or act
// on others that the server ignores, such as client_assertion and request_uri.
func fositeRequest(method string, params url.Values, names ...string) *http.Request {
	form := url.Values{}
	for _, name := range names {
		form.Set(name, params.Get(name))
	}
	return &http.Request{Method: method, Form: form, PostForm: form}
}
