package oauth

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// A Request is an application's checked request for a grant.
type Request struct {
	// ClientName is what the application calls itself. Nobody has verified it.
	ClientName string

	// ClientHost serves the application's metadata document, if it has one.
	ClientHost string

	RedirectURI string

	client client

	// namedRedirect is empty if the request left the address to the registration.
	namedRedirect                     string
	state, challenge, issuer, address string
}

// An AuthorizeError is a request that is wrong.
type AuthorizeError struct {
	Code, Description string

	// Redirect reports the error to the application. It is empty while the
	// return address is unverified, and the person must then be shown a page.
	Redirect string
}

func (e *AuthorizeError) Error() string { return e.Code + ": " + e.Description }

// A Consent is what a person hands over. The caller checks that the person
// holds the groups.
type Consent struct {
	User     string
	Groups   []string
	ReadOnly bool
	Lifetime time.Duration
}

// Authorize checks the query of r, and stores nothing. Any error but an
// *AuthorizeError is a fault or an outage.
func (s *Server) Authorize(r *http.Request) (*Request, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil || len(r.URL.RawQuery) > maxBody {
		return nil, &AuthorizeError{Code: "invalid_request", Description: "The application's link is malformed or too long."}
	}
	req, err := s.identify(r, query)
	if refused, ok := errors.AsType[*refusal](err); ok {
		return nil, &AuthorizeError{Code: refused.Code, Description: refused.Description}
	}
	if err != nil {
		return nil, err
	}
	if refused := checkParameters(query, req.issuer); refused != nil {
		return nil, &AuthorizeError{Code: refused.Code, Description: refused.Description, Redirect: req.refuse(refused.Code, refused.Description)}
	}
	return req, nil
}

// identify finds the client, and verifies its return address.
func (s *Server) identify(r *http.Request, query url.Values) (*Request, error) {
	if refused := checkOnce(query, "client_id", "redirect_uri"); refused != nil {
		return nil, refused
	}
	id, named := query.Get("client_id"), query.Get("redirect_uri")
	find, host := s.storedClient, documentHost(id)
	if host != "" {
		find = s.documentClient
	}
	c, err := find(r.Context(), id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, badRequest("invalid_client", "The application is not registered here, or its registration has expired. Remove the connection in the application, and add it again.")
	}
	if err != nil {
		return nil, err
	}
	redirect := named
	if named == "" && len(c.redirects) == 1 {
		redirect = c.redirects[0]
	}
	// A scheme may have been withdrawn since the client registered.
	if !acceptableRedirect(redirect, s.cfg.RedirectSchemes) ||
		!slices.ContainsFunc(c.redirects, func(registered string) bool { return sameRedirect(registered, redirect) }) {
		return nil, badRequest("invalid_request", "The return address (redirect_uri) is not one that the application registered, or its scheme is not in GATEHOUSE_REDIRECT_SCHEMES.")
	}
	return &Request{
		ClientName: c.name, ClientHost: host, RedirectURI: redirect,
		client: c, namedRedirect: named, state: query.Get("state"), challenge: query.Get("code_challenge"),
		issuer: s.cfg.BaseURL(r), address: s.cfg.ClientAddress(r),
	}, nil
}

// checkParameters stands in for fosite's check, which demands a state and
// registered scopes, and looks at PKCE only after consent.
func checkParameters(query url.Values, issuer string) *refusal {
	if refused := checkOnce(query, "response_type", "response_mode", "scope", "state", "code_challenge", "code_challenge_method"); refused != nil {
		return refused
	}
	challenge := query.Get("code_challenge")
	hash, err := base64.RawURLEncoding.DecodeString(challenge)
	switch mode := query.Get("response_mode"); {
	case query.Get("response_type") == "":
		return badRequest("invalid_request", "Send response_type=code.")
	case query.Get("response_type") != "code":
		return badRequest("unsupported_response_type", "The only response_type is code.")
	case mode != "" && mode != "query":
		return badRequest("invalid_request", "The only response_mode is query.")
	case query.Get("code_challenge_method") != "S256" || err != nil || len(hash) != sha256.Size || base64.RawURLEncoding.EncodeToString(hash) != challenge:
		return badRequest("invalid_request", "PKCE is required: send code_challenge_method=S256 and a code_challenge of 43 base64url characters.")
	}
	return checkResource(query, issuer)
}

// Allow records a consent, and returns the address that takes its code to the
// application. The grant exists only once the code is redeemed.
func (s *Server) Allow(ctx context.Context, req *Request, consent Consent) (redirect string, err error) {
	if len(consent.Groups) == 0 || consent.Lifetime <= 0 {
		return "", &identity.RefusedError{Reason: "a connection needs at least one group, and an end date in the future"}
	}
	code := newSecret("code_")
	err = s.cfg.Store.Write(ctx, func(tx *store.Tx) error {
		user, err := s.cfg.Identity.User(ctx, tx, consent.User)
		if err != nil {
			return err
		}
		now := s.cfg.Store.Now()
		var waiting int
		err = tx.QueryRow(ctx, `SELECT count(*) FROM oauth_codes WHERE user_name = $1 AND credential_id = '' AND expires_at > $2`,
			user.Name, now.UnixMilli()).Scan(&waiting)
		if err != nil {
			return err
		}
		if waiting >= s.limits.codesPerUser {
			return &identity.RefusedError{Reason: fmt.Sprintf("%d connections that you allowed are unfinished: try again in a few minutes", waiting)}
		}
		if err := s.keepClient(ctx, tx, req.client, ""); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `INSERT INTO oauth_codes (hash, client_id, user_name, label, scopes, read_only, lifetime_ms, redirect_uri, challenge, credential_id, expires_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, '', $10)`,
			hashOf(code), req.client.id, user.Name, req.client.name, strings.Join(slices.Compact(slices.Sorted(slices.Values(consent.Groups))), " "),
			consent.ReadOnly, consent.Lifetime.Milliseconds(), req.namedRedirect, req.challenge, now.Add(codeLifetime).UnixMilli())
		return err
	})
	if err != nil {
		return "", err
	}
	return req.answer(url.Values{"code": {code}}), nil
}

// Deny records a refusal, and returns the address that tells the application.
func (s *Server) Deny(ctx context.Context, req *Request, user string) (redirect string, err error) {
	err = s.cfg.Store.Write(ctx, func(tx *store.Tx) error {
		tx.Audit(identity.SecurityNote{
			Action: "grant_refused", By: user, Address: req.address, Label: req.client.name, Client: req.client.id,
		}.Event(user, ""))
		return nil
	})
	if err != nil {
		return "", err
	}
	return req.refuse("access_denied", "The person refused the request."), nil
}

func (req *Request) refuse(code, description string) string {
	return req.answer(url.Values{"error": {code}, "error_description": {description}})
}

// answer adds to the return address, whose own query stays as it is.
func (req *Request) answer(params url.Values) string {
	params.Set("iss", req.issuer)
	if req.state != "" {
		params.Set("state", req.state)
	}
	if strings.Contains(req.RedirectURI, "?") {
		return req.RedirectURI + "&" + params.Encode()
	}
	return req.RedirectURI + "?" + params.Encode()
}
