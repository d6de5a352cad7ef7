package identity

import (
	"context"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

// maxAccessTokens bounds the rows of an app that refreshes in a loop.
const maxAccessTokens = 100

// CreateGrant makes the credential of a connected app, whose name is the label.
// No secret proves it until AddAccessToken.
func (s *Service) CreateGrant(ctx context.Context, tx *store.Tx, req TokenRequest) (Credential, error) {
	scopes, err := cleanGroups(req.Scopes)
	if err != nil {
		return Credential{}, err
	}
	if err := checkLabel(req.Label); err != nil {
		return Credential{}, err
	}
	c := Credential{Kind: OAuthGrant, User: req.User, Label: req.Label, Scopes: scopes, ReadOnly: req.ReadOnly, Compact: req.Compact}
	if _, err := s.issue(ctx, tx, &c, req.Lifetime); err != nil {
		return Credential{}, err
	}
	record(tx, c.User, c.ID, SecurityNote{Action: "grant_created", By: c.User, Label: c.Label, Groups: scopes, ReadOnly: c.ReadOnly, Compact: c.Compact})
	// A grant has no secret that lasts as long as itself.
	_, err = tx.Exec(ctx, `DELETE FROM bearers WHERE credential_id = $1`, c.ID)
	return c, err
}

// Grant returns a grant and its owner's state. One that has expired or was
// revoked is store.ErrNotFound.
func (s *Service) Grant(ctx context.Context, r store.Reader, id string) (c Credential, owner State, err error) {
	c, err = scanCredential(r.QueryRow(ctx, `SELECT `+credentialColumns+`, u.state
		FROM credentials c JOIN users u ON u.name = c.user_name
		WHERE c.id = $1 AND c.kind = $2 AND c.revoked_at = 0 AND c.expires_at > $3`,
		id, string(OAuthGrant), s.store.Now().UnixMilli()), &owner)
	return c, owner, err
}

// AddAccessToken lets a secret prove a grant until the given time. Earlier
// secrets last until their own ends, so that no call in flight fails.
func (s *Service) AddAccessToken(ctx context.Context, tx *store.Tx, grant string, secret Digest, until time.Time) error {
	_, err := tx.Exec(ctx, `DELETE FROM bearers WHERE hash IN (
		SELECT hash FROM bearers WHERE credential_id = $1 ORDER BY expires_at DESC LIMIT $2 OFFSET $3)`,
		grant, maxAccessTokens, maxAccessTokens-1)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `INSERT INTO bearers (hash, credential_id, expires_at) VALUES ($1, $2, $3)`, secret[:], grant, until.UnixMilli())
	return err
}
