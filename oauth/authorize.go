package oauth

import (
	"cmp"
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

	"github.com/ory/fosite"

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

	// Scopes are the words of its scope parameter, without repeats. They may be
	// anything, and bind nobody.
	Scopes []string

	client  client
	checked fosite.AuthorizeRequest

	state, issuer, address string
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

	// Replaces has the ids of grants that end once the new one exists. Only those
	// among Connections count.
	Replaces []string

	// Compact is that of identity.Credential.
	Compact bool
}

// Authorize checks the query of r, and stores nothing. Any error but an
// *AuthorizeError is a fault or an outage.
func (s *Server) Authorize(r *http.Request) (*Request, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil || len(r.URL.RawQuery) > maxBody {
		return nil, &AuthorizeError{Code: "invalid_request", Description: "The application's link is malformed or too long."}
	}
	req, err := s.checkAuthorization(r, query)
	refused, ok := errors.AsType[*refusal](err)
	switch {
	case err == nil:
		return req, nil
	case !ok:
		return nil, err
	case req == nil:
		return nil, &AuthorizeError{Code: refused.Code, Description: refused.Description}
	default:
		return nil, &AuthorizeError{Code: refused.Code, Description: refused.Description, Redirect: req.refuse(refused.Code, refused.Description)}
	}
}

// checkAuthorization returns a request, even with an error, once its return
// address is verified.
func (s *Server) checkAuthorization(r *http.Request, query url.Values) (*Request, error) {
	if refused := checkOnce(query, "client_id", "redirect_uri"); refused != nil {
		return nil, refused
	}
	shown := fositeRequest(http.MethodGet, query, "client_id", "redirect_uri", "response_type", "response_mode", "code_challenge", "code_challenge_method")
	// fosite demands a state, which OAuth 2.1 doesn't. answer leaves this one out.
	shown.Form.Set("state", cmp.Or(query.Get("state"), "none"))
	address := s.cfg.ClientAddress(r)
	ctx := withCall(r.Context(), address)
	checked, err := s.provider.NewAuthorizeRequest(ctx, shown)

	c, found := checked.GetClient().(*publicClient)
	switch {
	case errors.Is(err, fosite.ErrNotFound):
		return nil, badRequest("invalid_client", "The application is not registered here, or its registration has expired. Remove the connection in the application, and add it again.")
	case !found:
		return nil, fromFosite(ctx, err)
	case len(c.RedirectURIs) == 0:
		return nil, badRequest("invalid_request", "The return address (redirect_uri) is not one that the application registered, or its scheme is not in GATEHOUSE_REDIRECT_SCHEMES.")
	}
	req := &Request{
		ClientName: c.name, ClientHost: documentHost(c.id), RedirectURI: c.RedirectURIs[0], Scopes: splitScope(query.Get("scope")),
		client: c.client, checked: *checked.(*fosite.AuthorizeRequest),
		state: query.Get("state"), issuer: s.cfg.BaseURL(r), address: address,
	}
	if refused := checkOnce(query, "response_type", "response_mode", "scope", "state", "code_challenge", "code_challenge_method"); refused != nil {
		return req, refused
	}
	switch {
	// fosite has other codes than RFC 6749 for a missing type and a wrong mode. It
	// lets "CODE" through here, and refuses it after consent.
	case query.Get("response_type") == "":
		return req, badRequest("invalid_request", "Send response_type=code.")
	case query.Get("response_type") != "code":
		return req, badRequest("unsupported_response_type", "The only response_type is code.")
	case errors.Is(err, fosite.ErrUnsupportedResponseMode):
		return req, badRequest("invalid_request", "The only response_mode is query.")
	case err != nil:
		return req, fromFosite(ctx, err)
	}
	if refused := cmp.Or(checkChallenge(query), checkResource(query, req.issuer)); refused != nil {
		return req, refused
	}
	return req, nil
}

// splitScope takes commas too, which no group has and some clients send.
func splitScope(scope string) []string {
	return slices.Compact(slices.Sorted(slices.Values(strings.Fields(strings.ReplaceAll(scope, ",", " ")))))
}

// checkChallenge spares the person a consent that can't be redeemed. fosite
// looks at PKCE only after it.
func checkChallenge(query url.Values) *refusal {
	challenge := query.Get("code_challenge")
	hash, err := base64.RawURLEncoding.DecodeString(challenge)
	if query.Get("code_challenge_method") != "S256" || err != nil || len(hash) != sha256.Size || base64.RawURLEncoding.EncodeToString(hash) != challenge {
		return badRequest("invalid_request", "PKCE is required: send code_challenge_method=S256 and a code_challenge of 43 base64url characters.")
	}
	return nil
}

// Allow records a consent, and returns the address that takes its code to the
// application. The grant exists only once the code is redeemed.
func (s *Server) Allow(ctx context.Context, req *Request, consent Consent) (redirect string, err error) {
	if len(consent.Groups) == 0 || consent.Lifetime <= 0 {
		return "", &identity.RefusedError{Reason: "a connection needs at least one group, and an end date in the future"}
	}
	var response fosite.AuthorizeResponder
	ctx = withCall(ctx, req.address)
	err = s.write(ctx, func(tx *store.Tx) error {
		user, err := s.cfg.Identity.User(ctx, tx, consent.User)
		if err != nil {
			return err
		}
		var waiting int
		err = tx.QueryRow(ctx, `SELECT count(*) FROM oauth_codes WHERE user_name = $1 AND credential_id = '' AND expires_at > $2 AND expires_at <= $3`,
			user.Name, s.cfg.Store.Now().UnixMilli(), s.latestEnd(codeLifetime)).Scan(&waiting)
		if err != nil {
			return err
		}
		if waiting >= s.limits.codesPerUser {
			return &identity.RefusedError{Reason: fmt.Sprintf("%d connections that you allowed are unfinished: try again in a few minutes", waiting)}
		}
		if err := s.saveClient(ctx, tx, req.client, ""); err != nil {
			return err
		}
		replaces, err := s.grantsOfApp(ctx, tx, req, user.Name)
		if err != nil {
			return err
		}
		replaces = slices.DeleteFunc(replaces, func(id string) bool { return !slices.Contains(consent.Replaces, id) })
		checked := req.checked // a copy, as fosite changes it
		response, err = s.provider.NewAuthorizeResponse(ctx, &checked, &session{replaces: replaces, consent: identity.TokenRequest{
			User: user.Name, Label: req.client.name, Scopes: slices.Compact(slices.Sorted(slices.Values(consent.Groups))),
			ReadOnly: consent.ReadOnly, Compact: consent.Compact, Lifetime: consent.Lifetime,
		}})
		return fromFosite(ctx, err)
	})
	if err != nil {
		return "", err
	}
	return req.answer(url.Values{"code": {response.GetCode()}}), nil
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

// answer adds to the return address, whose own query stays as it is. fosite's
// writer would encode that again, and adds no iss to an error.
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
