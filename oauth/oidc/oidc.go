// Package oidc signs people in through the team's OpenID Connect provider.
//
// Begin sends the browser to the provider, and Finish turns the provider's
// answer into a person. What lies between the two is sealed and left with the
// browser, so a flood of sign-ins stores nothing, and any replica can finish one.
package oidc

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

const attemptLifetime = 10 * time.Minute

// Config names the provider, and says how to read its claims.
type Config struct {
	Issuer, ClientID, ClientSecret string

	// Name is shown on the sign-in button. The default is the issuer's host.
	Name string

	// UserClaim holds the user name, and is "email" by default. GroupsClaim
	// holds the keys of GroupMap, and is "groups" by default. Either may be a
	// path, such as realm_access.roles.
	UserClaim, GroupsClaim string

	// Scopes are asked for beside openid. The default is email and profile.
	Scopes []string

	// GroupMap gives the groups for each value of GroupsClaim. If it is empty,
	// the provider has no say in anyone's groups.
	GroupMap map[string][]string

	// Attributes names the claim for each attribute that a sign-in overwrites.
	// A claim may be a path here too.
	Attributes map[string]string

	// TrustSilentSignOn counts every sign-in as proof that the person is there, or
	// if false none without auth_time. Nil makes one exception: the answer to
	// BeginRecent from a provider that says that it has no such claim.
	TrustSilentSignOn *bool
}

// A Client talks to one provider.
type Client struct {
	config Config
	store  *store.Store
	http   *http.Client

	discovered  atomic.Pointer[gooidc.Provider]
	discovering singleflight.Group
}

// New sends no request, so the gateway starts while the provider is down.
func New(config Config, s *store.Store) *Client {
	config.UserClaim = cmp.Or(config.UserClaim, "email")
	config.GroupsClaim = cmp.Or(config.GroupsClaim, "groups")
	if len(config.Scopes) == 0 {
		config.Scopes = []string{gooidc.ScopeEmail, gooidc.ScopeProfile}
	}
	if !slices.Contains(config.Scopes, gooidc.ScopeOpenID) {
		config.Scopes = append([]string{gooidc.ScopeOpenID}, config.Scopes...)
	}
	if issuer, err := url.Parse(config.Issuer); err == nil {
		config.Name = cmp.Or(config.Name, issuer.Hostname())
	}
	return &Client{config: config, store: s, http: boundedClient()}
}

// Name is what people call the provider.
func (c *Client) Name() string { return c.config.Name }

// An attempt is a sign-in that is under way.
type attempt struct {
	State    string    `json:"state"`
	Nonce    string    `json:"nonce"`
	Verifier string    `json:"verifier"`
	Expires  time.Time `json:"expires"`

	// MaxAge is set if the provider was asked for a recent check.
	MaxAge bool `json:"max_age"`
}

// Begin returns where to send the browser, and a state that only this browser
// may hold. The state fits in a cookie, and lasts ten minutes.
func (c *Client) Begin(ctx context.Context, redirectURL string) (authURL, state string, err error) {
	return c.begin(ctx, redirectURL, "")
}

// BeginRecent is Begin, and has the provider check the person anew unless it
// did within maxAge. A provider may ignore that, so read AuthenticatedAt in
// what Finish returns.
func (c *Client) BeginRecent(ctx context.Context, redirectURL string, maxAge time.Duration) (authURL, state string, err error) {
	return c.begin(ctx, redirectURL, strconv.Itoa(int(maxAge.Seconds())))
}

func (c *Client) begin(ctx context.Context, redirectURL, maxAge string) (authURL, state string, err error) {
	provider, err := c.provider(ctx)
	if err != nil {
		return "", "", err
	}
	a := attempt{rand.Text(), rand.Text(), oauth2.GenerateVerifier(), c.store.Now().Add(attemptLifetime), maxAge != ""}
	plain, err := json.Marshal(a)
	if err != nil {
		return "", "", fmt.Errorf("encode the sign-in: %w", err)
	}
	options := []oauth2.AuthCodeOption{gooidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)}
	if a.MaxAge {
		options = append(options, oauth2.SetAuthURLParam("max_age", maxAge))
	}
	authURL = c.flow(provider, redirectURL).AuthCodeURL(a.State, options...)
	return authURL, base64.RawURLEncoding.EncodeToString(c.store.Seal(plain, c.place(redirectURL))), nil
}

// Finish checks the query that the browser came back with, against the state
// from Begin. The caller fills in the person's Address.
//
// An error that the person may read is an *identity.RefusedError. Any other is
// for the operator's log.
func (c *Client) Finish(ctx context.Context, redirectURL, state string, query url.Values) (identity.External, error) {
	var nobody identity.External
	a, ok := c.resume(redirectURL, state)
	switch {
	case !ok || subtle.ConstantTimeCompare([]byte(a.State), []byte(query.Get("state"))) != 1:
		return nobody, refuse("this sign-in has expired, or began in another browser: start again")
	case query.Has("iss") && query.Get("iss") != c.config.Issuer:
		return nobody, refuse("the answer did not come from %s: start again", c.Name())
	case query.Has("error"):
		return nobody, refuse("%s did not sign you in (%.60q): try again, or ask your administrator", c.Name(), query.Get("error"))
	case query.Get("code") == "":
		return nobody, refuse("%s sent no code: start again", c.Name())
	}
	provider, err := c.provider(ctx)
	if err != nil {
		return nobody, err
	}

	ctx = gooidc.ClientContext(ctx, c.http)
	tokens, err := c.flow(provider, redirectURL).Exchange(ctx, query.Get("code"), oauth2.VerifierOption(a.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode == "invalid_grant" {
		return nobody, refuse("this sign-in has expired, or was used already: start again")
	} else if err != nil {
		return nobody, fmt.Errorf("exchange the code with %s: %w", c.config.Issuer, err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	id, err := provider.Verifier(&gooidc.Config{ClientID: c.config.ClientID, Now: c.store.Now}).Verify(ctx, raw)
	if err != nil {
		return nobody, fmt.Errorf("check the ID token from %s: %w", c.config.Issuer, err)
	}
	if id.Nonce != a.Nonce {
		return nobody, refuse("the answer from %s belongs to another sign-in: start again", c.Name())
	}
	return c.person(ctx, provider, a, id, tokens)
}

func (c *Client) resume(redirectURL, state string) (a attempt, ok bool) {
	sealed, err := base64.RawURLEncoding.DecodeString(state)
	if err != nil {
		return a, false
	}
	plain, err := c.store.Unseal(sealed, c.place(redirectURL))
	if err != nil || json.Unmarshal(plain, &a) != nil {
		return a, false
	}
	return a, c.store.Now().Before(a.Expires)
}

// place ties a state to the provider and the address that it was made for.
func (c *Client) place(redirectURL string) string {
	return "oidc " + c.config.Issuer + " " + redirectURL
}

func (c *Client) flow(provider *gooidc.Provider, redirectURL string) *oauth2.Config {
	return &oauth2.Config{
		ClientID: c.config.ClientID, ClientSecret: c.config.ClientSecret, Scopes: c.config.Scopes,
		Endpoint: provider.Endpoint(), RedirectURL: redirectURL,
	}
}

func refuse(format string, args ...any) error {
	return &identity.RefusedError{Reason: fmt.Sprintf(format, args...)}
}
