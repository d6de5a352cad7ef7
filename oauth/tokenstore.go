package oauth

import (
	"context"
	"errors"
	"time"

	"github.com/ory/fosite"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// findGrant returns a live grant as the request that its tokens belong to, or
// store.ErrNotFound. Only a grant has refresh tokens, so no other credential is
// found.
func (s storage) findGrant(ctx context.Context, id string) (*fosite.Request, error) {
	// The row of a grant's first refresh token always stays.
	var issuedTo client
	err := s.reader(ctx).QueryRow(ctx, `SELECT client_id FROM oauth_refresh_tokens WHERE credential_id = $1 AND serial = 1`, id).Scan(&issuedTo.id)
	if err != nil {
		return nil, err
	}
	grant, owner, err := s.cfg.Identity.Grant(ctx, s.reader(ctx), id)
	if err != nil {
		return nil, err
	}
	request := fosite.NewRequest()
	request.ID, request.Client, request.GrantedScope, request.Session = id, newPublicClient(issuedTo), grant.Scopes, &session{owner: owner}
	request.Session.SetExpiresAt(fosite.RefreshToken, grant.ExpiresAt)
	return request, nil
}

// CreateAccessTokenSession stores an ordinary bearer secret, which the gateway
// checks and caches without fosite.
func (s storage) CreateAccessTokenSession(ctx context.Context, signature string, request fosite.Requester) error {
	return toFosite(ctx, s.cfg.Identity.AddAccessToken(ctx, callOf(ctx).tx, request.GetID(),
		identity.Digest(hashIn(signature)), request.GetSession().GetExpiresAt(fosite.AccessToken)))
}

func (s storage) GetAccessTokenSession(ctx context.Context, signature string, _ fosite.Session) (fosite.Requester, error) {
	var grant string
	var expires int64
	err := s.reader(ctx).QueryRow(ctx, `SELECT credential_id, expires_at FROM bearers WHERE hash = $1`, hashIn(signature)).Scan(&grant, &expires)
	if err != nil {
		return nil, toFosite(ctx, err)
	}
	request, err := s.findGrant(ctx, grant)
	if err != nil {
		return nil, toFosite(ctx, err)
	}
	request.Session.SetExpiresAt(fosite.AccessToken, time.UnixMilli(expires))
	return request, nil
}

// DeleteAccessTokenSession is part of fosite's storage, though none of our flows
// ends one token by itself.
func (s storage) DeleteAccessTokenSession(ctx context.Context, signature string) error {
	return toFosite(ctx, s.cfg.Store.Write(ctx, func(tx *store.Tx) error {
		tx.Invalidate()
		_, err := tx.Exec(ctx, `DELETE FROM bearers WHERE hash = $1`, hashIn(signature))
		return err
	}))
}

func (s storage) CreateRefreshTokenSession(ctx context.Context, signature, _ string, request fosite.Requester) error {
	tx, serial := callOf(ctx).tx, sessionOf(request).serial+1
	_, err := tx.Exec(ctx, `INSERT INTO oauth_refresh_tokens (hash, credential_id, serial, client_id, used, grace_until)
		VALUES ($1, $2, $3, $4, FALSE, 0)`, hashIn(signature), request.GetID(), serial, request.GetClient().GetID())
	if err == nil {
		_, err = tx.Exec(ctx, `DELETE FROM oauth_refresh_tokens WHERE credential_id = $1 AND serial > 1 AND serial <= $2`,
			request.GetID(), serial-s.limits.refreshTokensPerGrant)
	}
	return toFosite(ctx, err)
}

// GetRefreshTokenSession stops fosite with a *repeatedRefresh for a token in its
// grace. One read of the row decides that, so no rotation can come in between.
func (s storage) GetRefreshTokenSession(ctx context.Context, signature string, _ fosite.Session) (fosite.Requester, error) {
	token, err := s.findRefreshToken(ctx, signature)
	if err != nil {
		return nil, toFosite(ctx, err)
	}
	if !token.used {
		return token.grant, nil
	}
	if err := s.checkGrace(ctx, token); err != nil {
		return nil, toFosite(ctx, err)
	}
	return token.grant, fosite.ErrInactiveToken
}

// RotateRefreshToken marks a token as used, if it isn't yet.
func (storage) RotateRefreshToken(ctx context.Context, _, signature string) error {
	changed, err := callOf(ctx).tx.Exec(ctx, `UPDATE oauth_refresh_tokens SET used = TRUE WHERE hash = $1 AND NOT used`, hashIn(signature))
	if err == nil && changed == 0 {
		return fosite.ErrInactiveToken
	}
	return toFosite(ctx, err)
}

// DeleteRefreshTokenSession drops a used token's row, unless it is the grant's
// first. Its signature still names the grant.
func (s storage) DeleteRefreshTokenSession(ctx context.Context, signature string) error {
	_, err := s.cfg.Store.Exec(ctx, `DELETE FROM oauth_refresh_tokens WHERE hash = $1 AND used AND serial > 1`, hashIn(signature))
	return toFosite(ctx, err)
}

type refreshToken struct {
	hash  []byte
	grant *fosite.Request
	used  bool

	// successor is the sealed answer to its first use, kept until graceUntil.
	successor  []byte
	graceUntil int64
}

// findRefreshToken knows every token of a live grant, or gives store.ErrNotFound.
func (s storage) findRefreshToken(ctx context.Context, signature string) (refreshToken, error) {
	token := refreshToken{hash: hashIn(signature)}
	var grant string
	var serial int
	err := s.reader(ctx).QueryRow(ctx, `SELECT credential_id, serial, used, successor, grace_until FROM oauth_refresh_tokens WHERE hash = $1`,
		token.hash).Scan(&grant, &serial, &token.used, &token.successor, &token.graceUntil)
	if errors.Is(err, store.ErrNotFound) {
		// Only a used token loses its row.
		grant, token.used = grantIn(signature), true
	} else if err != nil {
		return token, err
	}
	if token.grant, err = s.findGrant(ctx, grant); err != nil {
		return token, err
	}
	sessionOf(token.grant).serial = serial
	return token, nil
}
