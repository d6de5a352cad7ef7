package oauth

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/ory/fosite"

	"github.com/gatehouse/gatehouse/store"
)

// accessRequestOf returns the token request that fosite is working on.
func accessRequestOf(ctx context.Context) fosite.AccessRequester {
	return ctx.Value(fosite.AccessRequestContextKey).(fosite.AccessRequester)
}

func (s storage) CreateAuthorizeCodeSession(ctx context.Context, signature string, request fosite.Requester) error {
	consent := sessionOf(request).consent
	_, err := callOf(ctx).tx.Exec(ctx, `INSERT INTO oauth_codes (hash, client_id, user_name, label, scopes, read_only, lifetime_ms, redirect_uri, challenge, credential_id, expires_at, replaces, compact)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, '', '', $9, $10, $11)`,
		hashIn(signature), request.GetClient().GetID(), consent.User, consent.Label, strings.Join(consent.Scopes, " "), consent.ReadOnly,
		consent.Lifetime.Milliseconds(), request.GetRequestForm().Get("redirect_uri"), s.cfg.Store.Now().Add(codeLifetime).UnixMilli(),
		strings.Join(sessionOf(request).replaces, " "), consent.Compact)
	return toFosite(ctx, err)
}

// GetAuthorizeCodeSession fills in the given session, which fosite validates.
func (s storage) GetAuthorizeCodeSession(ctx context.Context, signature string, into fosite.Session) (fosite.Requester, error) {
	request, err := s.findCode(ctx, signature, into.(*session))
	switch {
	case err != nil:
		return nil, toFosite(ctx, err)
	case request.ID == "":
		return request, nil
	// fosite ends a used code's grant before it looks at the date or the client.
	case strategy(s).checkExpiry(request, fosite.AuthorizeCode) != nil, request.Client.GetID() != accessRequestOf(ctx).GetClient().GetID():
		return nil, fosite.ErrNotFound
	default:
		return request, fosite.ErrInvalidatedAuthorizeCode
	}
}

// InvalidateAuthorizeCodeSession ties the code to its grant, if it has none yet.
func (s storage) InvalidateAuthorizeCodeSession(ctx context.Context, signature string) error {
	changed, err := callOf(ctx).tx.Exec(ctx, `UPDATE oauth_codes SET credential_id = $1, expires_at = $2 WHERE hash = $3 AND credential_id = ''`,
		accessRequestOf(ctx).GetID(), s.cfg.Store.Now().Add(usedCodeMemory).UnixMilli(), hashIn(signature))
	if err == nil && changed == 0 {
		return fosite.ErrInvalidatedAuthorizeCode
	}
	return toFosite(ctx, err)
}

func (storage) CreatePKCERequestSession(ctx context.Context, signature string, request fosite.Requester) error {
	_, err := callOf(ctx).tx.Exec(ctx, `UPDATE oauth_codes SET challenge = $1 WHERE hash = $2`,
		request.GetRequestForm().Get("code_challenge"), hashIn(signature))
	return toFosite(ctx, err)
}

func (s storage) GetPKCERequestSession(ctx context.Context, signature string, _ fosite.Session) (fosite.Requester, error) {
	request, err := s.findCode(ctx, signature, new(session))
	if errors.Is(err, store.ErrNotFound) {
		// fosite would take the code for one that was issued without PKCE.
		err = errInvalidGrant()
	}
	if err != nil {
		return nil, toFosite(ctx, err)
	}
	return request, nil
}

// DeletePKCERequestSession leaves the challenge to go with its code, in Sweep.
// fosite calls it before it checks the verifier, but a wrong verifier must not
// spend the code, and a second use is checked against the challenge too.
func (storage) DeletePKCERequestSession(context.Context, string) error { return nil }

// findCode returns the request that a code answered. It has an id once the code
// is redeemed.
func (s storage) findCode(ctx context.Context, signature string, into *session) (*fosite.Request, error) {
	request, consent := fosite.NewRequest(), &into.consent
	var issuedTo client
	var scopes, redirect, challenge, replaces string
	var lifetime, expires int64
	err := s.reader(ctx).QueryRow(ctx, `SELECT credential_id, client_id, user_name, label, scopes, read_only, lifetime_ms, redirect_uri, challenge, expires_at, replaces, compact
		FROM oauth_codes WHERE hash = $1`, hashIn(signature)).
		Scan(&request.ID, &issuedTo.id, &consent.User, &consent.Label, &scopes, &consent.ReadOnly, &lifetime, &redirect, &challenge, &expires, &replaces, &consent.Compact)
	if err != nil {
		return nil, err
	}
	consent.Scopes, consent.Lifetime = strings.Fields(scopes), time.Duration(lifetime)*time.Millisecond
	into.replaces = strings.Fields(replaces)
	into.SetExpiresAt(fosite.AuthorizeCode, time.UnixMilli(expires))
	request.Client, request.Session, request.GrantedScope = newPublicClient(issuedTo), into, consent.Scopes
	request.Form = url.Values{"redirect_uri": {redirect}, "code_challenge": {challenge}, "code_challenge_method": {"S256"}}
	return request, nil
}
