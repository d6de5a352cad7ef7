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
		tx.InvalidateFor(c.ID)
	}
	return err
}

// ContainForSecret marks a credential as having read a secret table. The first table
// stays, beside any mark for untrusted text, until both are cleared.
func (s *Service) ContainForSecret(ctx context.Context, tx *store.Tx, c *Credential, table string) error {
	marked, err := tx.Exec(ctx, `UPDATE credentials SET secret_table = $1 WHERE id = $2 AND secret_table = ''`, table, c.ID)
	if marked > 0 {
		record(tx, c.User, c.ID, SecurityNote{Action: "contained", Label: c.Label, SecretTable: table})
		tx.InvalidateFor(c.ID)
	}
	return err
}

// UntrustedSource is where the credential has received untrusted text, if it has.
func (c Credential) UntrustedSource() string {
	if c.ContainedBy == c.SecretTable {
		return ""
	}
	return c.ContainedBy
}

// ClearContainment lets a credential write on its own again.
func (s *Service) ClearContainment(ctx context.Context, tx *store.Tx, by, id string) error {
	c, err := lockCredential(ctx, tx, id)
	if err != nil || c.ContainedBy == "" {
		return err
	}
	record(tx, c.User, c.ID, SecurityNote{Action: "containment_cleared", By: by, Label: c.Label, Source: c.UntrustedSource(), SecretTable: c.SecretTable})
	tx.InvalidateFor(c.ID)
	_, err = tx.Exec(ctx, `UPDATE credentials SET contained_by = '', secret_table = '' WHERE id = $1`, c.ID)
	return err
}
