package identity

import (
	"context"
	"errors"

	"github.com/gatehouse/gatehouse/store"
)

// Contain marks a credential as having received untrusted text from source.
// The first source stays until the mark is cleared.
func (s *Service) Contain(ctx context.Context, tx *store.Tx, c *Credential, source string) error {
	marked, err := tx.Exec(ctx, `UPDATE credentials SET contained_by = $1 WHERE id = $2 AND contained_by = ''`, source, c.ID)
	if marked > 0 {
		record(tx, c.User, c.ID, securityNote{Action: "contained", Label: c.Label, Source: source})
		tx.Invalidate()
	}
	return err
}

// ClearContainment lets a credential write on its own again.
func (s *Service) ClearContainment(ctx context.Context, tx *store.Tx, by, id string) error {
	c, err := lockCredential(ctx, tx, id)
	if err != nil || c.ContainedBy == "" {
		return err
	}
	record(tx, c.User, c.ID, securityNote{Action: "containment_cleared", By: by, Label: c.Label, Source: c.ContainedBy})
	tx.Invalidate()
	_, err = tx.Exec(ctx, `UPDATE credentials SET contained_by = '' WHERE id = $1`, c.ID)
	return err
}

// Lookup is Authenticate by a credential's id, for work that is done in its
// name while it presents no secret.
func (s *Service) Lookup(ctx context.Context, id string) (Bearer, error) {
	c, err := scanCredential(s.store.QueryRow(ctx, `SELECT `+credentialColumns+` FROM credentials c
		WHERE id = $1 AND expires_at > $2 AND revoked_at = 0`, id, s.store.Now().UnixMilli()))
	var owner User
	if err == nil {
		owner, err = findUser(ctx, s.store, c.User)
	}
	if errors.Is(err, store.ErrNotFound) || err == nil && owner.State != Active {
		return Bearer{}, ErrUnauthenticated
	}
	return Bearer{Credential: c, OwnerGroups: owner.Groups, ExpiresAt: c.ExpiresAt}, err
}
