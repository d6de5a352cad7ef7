// Package signin signs one person in to an MCP server, as an OAuth 2.1 client:
// discovery, registration, the code flow with PKCE, refresh and revocation. It
// keeps nothing. Its errors are clauses for a person, and hold no secret.
package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
)

// Config is what the operator says of a server.
type Config struct {
	// URL is the MCP endpoint.
	URL string

	ClientID, ClientSecret, Issuer string
	Scopes, Hosts                  []string
}

// A Client is safe for concurrent use.
type Client struct {
	config Config
	guard  *guard
	http   *http.Client
}

// New does no I/O.
func New(config Config) *Client {
	g := newGuard(config)
	return &Client{config: config, guard: g, http: &http.Client{
		Transport: g, Timeout: requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// An Attempt is a sign-in that waits for the browser to come back. It holds secrets.
type Attempt struct {
	State       string `json:"state"`
	Verifier    string `json:"verifier"`
	RedirectURL string `json:"redirect_url"`

	// SendsIssuer says that an answer without iss is not from this issuer (RFC 9207).
	SendsIssuer bool `json:"sends_issuer"`

	Registration Registration `json:"registration"`

	// NewClient says that it was registered for this attempt.
	NewClient bool `json:"new_client"`
}

// Begin returns the link on which the person signs in. challenge is the
// WWW-Authenticate header with which the server refused a request without a token.
// known is used again if it was registered for the same purpose.
func (c *Client) Begin(ctx context.Context, challenge, redirectURL string, known Registration) (string, Attempt, error) {
	server, err := c.Discover(ctx, challenge)
	if err != nil {
		return "", Attempt{}, err
	}
	registration, err := c.register(ctx, server, redirectURL, known)
	if err != nil {
		return "", Attempt{}, err
	}
	a := Attempt{
		State: rand.Text(), Verifier: oauth2.GenerateVerifier(), RedirectURL: redirectURL,
		SendsIssuer: server.metadata.AuthorizationResponseIssParameterSupported, Registration: registration,
		NewClient: !registration.Configured && registration != known,
	}
	flow := oauth2.Config{
		ClientID: registration.ClientID, RedirectURL: redirectURL, Scopes: server.scopes,
		Endpoint: oauth2.Endpoint{AuthURL: server.metadata.AuthorizationEndpoint},
	}
	return flow.AuthCodeURL(a.State, oauth2.S256ChallengeOption(a.Verifier), oauth2.SetAuthURLParam("resource", registration.Resource)), a, nil
}

// Finish takes the query with which the browser came back.
func (c *Client) Finish(ctx context.Context, a Attempt, answer url.Values) (Grant, error) {
	r := a.Registration
	switch {
	case subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(a.State)) != 1:
		return Grant{}, errors.New("the answer belongs to another sign-in")
	case (a.SendsIssuer || answer.Has("iss")) && answer.Get("iss") != r.Issuer:
		return Grant{}, fmt.Errorf("the answer did not come from %s", shown(r.Issuer))
	case answer.Get("error") == "access_denied":
		return Grant{}, errors.New("the sign-in was denied")
	case answer.Get("code") == "":
		return Grant{}, fmt.Errorf("the authorization server answered with %s", errorCode(cmp.Or(answer.Get("error"), "no_code")))
	}
	secret, err := c.secretOf(r)
	if err != nil {
		return Grant{}, err
	}
	flow := oauth2.Config{
		ClientID: r.ClientID, ClientSecret: secret, RedirectURL: a.RedirectURL,
		Endpoint: oauth2.Endpoint{TokenURL: r.TokenURL, AuthStyle: r.authStyle()},
	}
	token, err := flow.Exchange(context.WithValue(ctx, oauth2.HTTPClient, c.http), answer.Get("code"), oauth2.VerifierOption(a.Verifier), oauth2.SetAuthURLParam("resource", r.Resource))
	return newGrant(r, token, err)
}

// shown is an address that a server gave, fit for a message.
func shown(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "an address that is no URL"
	}
	return fmt.Sprintf("%.200s", (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String())
}

// errorCode lets through only what looks like one of OAuth's, as the message may reach a model.
func errorCode(code string) string {
	if code == "" || len(code) > 40 || strings.Trim(code, "abcdefghijklmnopqrstuvwxyz_") != "" {
		return "an error of its own"
	}
	return "the error " + code
}
