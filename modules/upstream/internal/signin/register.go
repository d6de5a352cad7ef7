package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// The ways for a client to prove itself at the token endpoint.
const (
	methodNone  = "none"
	methodBasic = "client_secret_basic"
	methodPost  = "client_secret_post"
)

// A Registration is the client that a grant belongs to, and the addresses that serve it.
// They stay as they were at the sign-in, so later metadata can't draw a refresh token elsewhere.
type Registration struct {
	Issuer        string `json:"issuer"`
	Resource      string `json:"resource"`
	TokenURL      string `json:"token_url"`
	RevocationURL string `json:"revocation_url,omitempty"`

	ClientID string `json:"client_id"`
	Method   string `json:"method"`

	// ClientSecret is one that a registration gave. The operator's is never stored.
	ClientSecret string `json:"client_secret,omitempty"`
	Configured   bool   `json:"configured,omitempty"`
}

func (r Registration) authStyle() oauth2.AuthStyle {
	if r.Method == methodBasic {
		return oauth2.AuthStyleInHeader
	}
	return oauth2.AuthStyleInParams
}

// register makes a client for each sign-in. A shared one that the server has
// forgotten would strand every browser on an error page that the gateway never sees.
func (c *Client) register(ctx context.Context, s AuthorizationServer, redirectURL string) (Registration, error) {
	m := s.metadata
	r := Registration{Issuer: m.Issuer, Resource: s.resource, TokenURL: m.TokenEndpoint, RevocationURL: m.RevocationEndpoint, Method: methodNone}
	withSecret := methodBasic // the default of RFC 8414
	if slices.Contains(m.TokenEndpointAuthMethodsSupported, methodPost) && !slices.Contains(m.TokenEndpointAuthMethodsSupported, methodBasic) {
		withSecret = methodPost
	}
	if c.config.ClientID != "" {
		if r.ClientID, r.Configured = c.config.ClientID, true; c.config.ClientSecret != "" {
			r.Method = withSecret
		}
		return r, nil
	}

	wanted := &oauthex.ClientRegistrationMetadata{
		ClientName: "Gatehouse", RedirectURIs: []string{redirectURL}, ApplicationType: "web", Scope: strings.Join(s.scopes, " "),
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"}, TokenEndpointAuthMethod: withSecret,
	}
	if slices.Contains(m.TokenEndpointAuthMethodsSupported, methodNone) {
		wanted.TokenEndpointAuthMethod = methodNone
	}
	if strings.HasPrefix(redirectURL, "http:") { // OpenID Connect allows loopback only to a native client
		wanted.ApplicationType = "native"
	}
	given, err := oauthex.RegisterClient(ctx, m.RegistrationEndpoint, wanted, c.http)
	if _, unanswered := errors.AsType[*url.Error](err); unanswered {
		return r, unreached(m.RegistrationEndpoint, err)
	} else if err != nil {
		var how string
		if refusal, ok := errors.AsType[*oauthex.ClientRegistrationError](err); ok {
			how = ", with " + errorCode(refusal.ErrorCode)
		}
		return r, fmt.Errorf("%s refused to register a client that returns to %s%s; register one there, and set `client_id` in the manifest's [upstream.oauth]",
			shown(m.Issuer), redirectURL, how)
	}
	r.ClientID = given.ClientID
	if method := cmp.Or(given.TokenEndpointAuthMethod, withSecret); given.ClientSecret != "" && method != methodNone {
		r.ClientSecret, r.Method = given.ClientSecret, method
	}
	return r, nil
}

// secretOf gives the operator's secret only to the client and issuer that it is for.
func (c *Client) secretOf(r Registration) (string, error) {
	switch {
	case !r.Configured || r.Method == methodNone:
		return r.ClientSecret, nil
	case r.ClientID != c.config.ClientID || strings.TrimSuffix(r.Issuer, "/") != strings.TrimSuffix(c.config.Issuer, "/"):
		return "", fmt.Errorf("%w, as the module now uses another client", ErrEnded)
	default:
		return c.config.ClientSecret, nil
	}
}
