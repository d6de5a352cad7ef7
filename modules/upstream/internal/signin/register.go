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

const useOwnClient = "register Gatehouse there, and set `client_id` in the manifest's [upstream.oauth]"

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

	// Purpose is all that a registration depends on.
	Purpose string `json:"purpose,omitempty"`
}

func (r Registration) authStyle() oauth2.AuthStyle {
	if r.Method == methodBasic {
		return oauth2.AuthStyleInHeader
	}
	return oauth2.AuthStyleInParams
}

func (c *Client) register(ctx context.Context, s AuthorizationServer, redirectURL string, known Registration) (Registration, error) {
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

	if r.Purpose = fmt.Sprintf("%q", []any{r.Issuer, r.Resource, r.TokenURL, r.RevocationURL, redirectURL, s.scopes}); r.Purpose == known.Purpose {
		return known, nil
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
	} else if refusal, ok := errors.AsType[*oauthex.ClientRegistrationError](err); ok {
		return r, fmt.Errorf("%s refused to register a client that returns to %s, with %s; %s", shown(m.Issuer), redirectURL, errorCode(refusal.ErrorCode), useOwnClient)
	} else if err != nil {
		return r, fmt.Errorf("%s registered no client. Servers limit how many they register, so try again later; if that lasts, %s", shown(m.Issuer), useOwnClient)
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
