package identity

import (
	"context"

	"github.com/gatehouse/gatehouse/store"
)

// Contain marks a credential as having received untrusted text from source.
// The first source stays until the mark is cleared.
func (s *Service) Contain(ctx context.Context, tx *store.Tx, c *Credential, source string) error {
	marked, err := tx.Exec(ctx, `UPDATE credentials SET contained_by = $1 WHERE id = $2 AND contained_by = ''`, source, c.ID)
	if marked > 0 {
		record(tx, c.User, c.ID, SecurityNote{Action: "contained", Label: c.Label, Source: source})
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
	record(tx, c.User, c.ID, SecurityNote{Action: "containment_cleared", By: by, Label: c.Label, Source: c.ContainedBy})
	tx.Invalidate()
	_, err = tx.Exec(ctx, `UPDATE credentials SET contained_by = '' WHERE id = $1`, c.ID)
	return err
}
