package oauth

import (
	"context"
	"encoding/base64"
	"errors"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// An exchange is one token request, inside a transaction that holds the lock of
// the presented code or refresh token.
type exchange struct {
	server  *Server
	tx      *store.Tx
	client  client
	address string

	// These describe the presented secret. code is nil for a refresh token.
	signature, issuedTo string
	used                bool
	serial              int
	code                *codeRow

	// grant is empty until a code is redeemed.
	grant       identity.Credential
	owner       identity.State
	accessUntil time.Time

	// failure is the first error of a write, some of which fosite would report
	// as invalid_grant.
	failure error
}

type codeRow struct {
	consent             identity.TokenRequest
	redirect, challenge string
}

func (x *exchange) loadCode(ctx context.Context, code, verifier string) error {
	x.signature, x.code = signatureOf(code), new(codeRow)
	consent := &x.code.consent
	var scopes, grant string
	var lifetime int64
	err := x.tx.QueryRow(ctx, `SELECT client_id, user_name, label, scopes, read_only, lifetime_ms, redirect_uri, challenge, credential_id
		FROM oauth_codes WHERE hash = $1 AND expires_at > $2`, hashOf(code), x.server.cfg.Store.Now().UnixMilli()).
		Scan(&x.issuedTo, &consent.User, &consent.Label, &scopes, &consent.ReadOnly, &lifetime, &x.code.redirect, &x.code.challenge, &grant)
	if err != nil {
		return deadIfMissing(err)
	}
	consent.Scopes, consent.Lifetime = strings.Fields(scopes), time.Duration(lifetime)*time.Millisecond
	if x.used = grant != ""; !x.used {
		return nil
	}
	// fosite ends the grant before it looks at PKCE. A used code lies in browser
	// histories and proxy logs, and must not be enough to end a connection.
	if x.issuedTo != x.client.id || base64.RawURLEncoding.EncodeToString(hashOf(verifier)) != x.code.challenge {
		return errDead()
	}
	return x.loadGrant(ctx, grant)
}

type refreshRow struct {
	grant, client string
	serial        int
	used          bool
	successor     []byte
	graceUntil    int64
}

// findRefreshToken knows every token of a live grant, or gives store.ErrNotFound.
func (s *Server) findRefreshToken(ctx context.Context, r store.Reader, token string) (row refreshRow, err error) {
	err = r.QueryRow(ctx, `SELECT credential_id, serial, client_id, used, successor, grace_until FROM oauth_refresh_tokens WHERE hash = $1`,
		hashOf(token)).Scan(&row.grant, &row.serial, &row.client, &row.used, &row.successor, &row.graceUntil)
	if !errors.Is(err, store.ErrNotFound) {
		return row, err
	}
	// Only a used token loses its row.
	row = refreshRow{grant: s.grantNamedBy(token), used: true}
	err = r.QueryRow(ctx, `SELECT client_id FROM oauth_refresh_tokens WHERE credential_id = $1 AND serial = 1`, row.grant).Scan(&row.client)
	return row, err
}

// loadRefreshToken returns the sealed successor, if the token is in its grace.
func (x *exchange) loadRefreshToken(ctx context.Context, token string) (successor []byte, err error) {
	row, err := x.server.findRefreshToken(ctx, x.tx, token)
	if err != nil {
		return nil, deadIfMissing(err)
	}
	x.signature, x.issuedTo, x.used, x.serial = signatureOf(token), row.client, row.used, row.serial
	if row.graceUntil > x.server.cfg.Store.Now().UnixMilli() && row.client == x.client.id {
		successor = row.successor
	}
	return successor, x.loadGrant(ctx, row.grant)
}

func (x *exchange) loadGrant(ctx context.Context, id string) (err error) {
	x.grant, x.owner, err = x.server.cfg.Identity.Grant(ctx, x.tx, id)
	// A second use is a sign of theft whatever the owner's state.
	if err == nil && x.owner != identity.Active && !x.used {
		return errDead()
	}
	return deadIfMissing(err)
}

func deadIfMissing(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return errDead()
	}
	return err
}

// redeem turns the code's consent into a grant.
func (x *exchange) redeem(ctx context.Context) (err error) {
	x.grant, err = x.server.cfg.Identity.CreateGrant(ctx, x.tx, x.code.consent)
	if _, refused := errors.AsType[*identity.RefusedError](err); refused {
		return errDead()
	}
	if err != nil {
		return err
	}
	_, err = x.tx.Exec(ctx, `UPDATE oauth_codes SET credential_id = $1, expires_at = $2 WHERE hash = $3`,
		x.grant.ID, x.grant.CreatedAt.Add(usedCodeMemory).UnixMilli(), hashBytes(x.signature))
	if err != nil {
		return err
	}
	_, err = x.tx.Exec(ctx, `UPDATE oauth_clients SET used = TRUE, network = '',
		expires_at = CASE WHEN expires_at > $1 THEN expires_at ELSE $1 END WHERE id = $2`,
		x.grant.ExpiresAt.Add(usedClientLifetime).UnixMilli(), x.client.id)
	return err
}

// addAccessToken dates the token itself, as fosite reads the system's clock.
func (x *exchange) addAccessToken(ctx context.Context, signature string) error {
	x.accessUntil = x.server.cfg.Store.Now().Add(accessLifetime)
	if x.accessUntil.After(x.grant.ExpiresAt) {
		x.accessUntil = x.grant.ExpiresAt
	}
	return x.server.cfg.Identity.AddAccessToken(ctx, x.tx, x.grant.ID, identity.Digest(hashBytes(signature)), x.accessUntil)
}

func (x *exchange) addRefreshToken(ctx context.Context, signature string) error {
	serial := x.serial + 1
	_, err := x.tx.Exec(ctx, `INSERT INTO oauth_refresh_tokens (hash, credential_id, serial, client_id, used, grace_until)
		VALUES ($1, $2, $3, $4, FALSE, 0)`, hashBytes(signature), x.grant.ID, serial, x.client.id)
	if err != nil {
		return err
	}
	_, err = x.tx.Exec(ctx, `DELETE FROM oauth_refresh_tokens WHERE credential_id = $1 AND serial > 1 AND serial <= $2`,
		x.grant.ID, serial-x.server.limits.refreshTokensPerGrant)
	return err
}

// endForReuse ends a grant whose code or refresh token came a second time.
func (x *exchange) endForReuse(ctx context.Context) error {
	note := identity.SecurityNote{Action: "code_reused", Address: x.address, Label: x.grant.Label, Client: x.issuedTo,
		Detail: "The authorization code was used twice, so the connection was ended."}
	if x.code == nil {
		note.Action = "refresh_token_reused"
		note.Detail = "A refresh token was used twice, so the connection was ended. If several windows of the application share it, set GATEHOUSE_REFRESH_GRACE=60s."
	}
	x.tx.Audit(note.Event(x.grant.User, x.grant.ID))
	return x.server.cfg.Identity.Revoke(ctx, x.tx, byServer, x.grant.ID)
}
