package middleware

import (
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// An Admitted request passed Bearer. Its principal is provisional: the handler
// takes the Auth to the dispatcher, or to Authority.Current.
type Admitted struct {
	Auth       access.Auth
	Credential string
}

// A Handler serves admitted requests.
type Handler func(echo.Context, Admitted) error

// Bearer admits requests with a token for the transport, within its rate limit and its memory.
func (g *Guard) Bearer(transport access.Transport, next Handler) echo.HandlerFunc {
	return func(c echo.Context) error {
		secret := BearerSecret(c.Request())
		if secret == "" {
			return identity.ErrUnauthenticated
		}
		ctx, auth := c.Request().Context(), access.Auth{Transport: transport, Secret: identity.DigestOf(secret)}
		p, err := g.Authority.Provisional(ctx, auth)
		if err != nil {
			return err
		}
		if err := g.Limiter.Take(ctx, p.Credential.ID, 1); err != nil {
			return err
		}
		claim, err := ClaimMemory(c, g.Memory, p.Credential.ID)
		if err != nil {
			return err
		}
		defer claim.Close()
		if transport != access.MCP { // there only calls do much with the store, and the dispatcher marks those
			c.SetRequest(c.Request().WithContext(store.OnBehalfOf(c.Request().Context(), p.Credential.ID)))
		}
		c.Response().Header().Set("Cache-Control", "no-store")
		return next(c, Admitted{Auth: auth, Credential: p.Credential.ID})
	}
}

// MaybeBearer is Bearer, but lets a request without a token through as nobody.
func (g *Guard) MaybeBearer(transport access.Transport, next Handler) echo.HandlerFunc {
	checked := g.Bearer(transport, next)
	return func(c echo.Context) error {
		if BearerSecret(c.Request()) == "" {
			return next(c, Admitted{})
		}
		return checked(c)
	}
}

// challenge points a client to the sign-in, and returns the 401's message.
func (g *Guard) challenge(c echo.Context) string {
	setChallenge(c, `resource_metadata="`+g.Site.BaseURL(c.Request())+`/.well-known/oauth-protected-resource/mcp"`)
	if BearerSecret(c.Request()) == "" {
		return "a token is needed: send the header Authorization: Bearer TOKEN"
	}
	return "the token is unknown, expired, revoked, or not meant for this route"
}

// setChallenge sets the header of a 401. Only a request that had a token is
// given an error code (RFC 6750, section 3.1).
func setChallenge(c echo.Context, params ...string) {
	if BearerSecret(c.Request()) != "" {
		params = append(params, `error="invalid_token"`)
	}
	c.Response().Header().Set("WWW-Authenticate", strings.TrimSpace("Bearer "+strings.Join(params, ", ")))
}

// Operator admits requests that carry one fixed token from the settings.
func (g *Guard) Operator(token string) echo.MiddlewareFunc {
	want := identity.DigestOf(token) // digests hide the token's length, too
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if got := identity.DigestOf(BearerSecret(c.Request())); subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
				g.Metrics.AuthFailures.WithLabelValues(metrics.BadOperator).Inc()
				setChallenge(c)
				return echo.NewHTTPError(http.StatusUnauthorized, "this route needs its operator token as a bearer token")
			}
			c.Response().Header().Set("Cache-Control", "no-store")
			return next(c)
		}
	}
}

// BearerSecret is empty if the request has no bearer token.
func BearerSecret(r *http.Request) string {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}
