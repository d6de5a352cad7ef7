package identity

import (
	"context"

	"github.com/gatehouse/gatehouse/store"
)

// RequireAdmin returns a *RefusedError unless the user is an administrator. No
// other transaction can change any user until tx ends.
func (s *Service) RequireAdmin(ctx context.Context, tx *store.Tx, name string) error {
	u, err := s.lockUser(ctx, tx, name)
	if err == nil && !u.IsAdmin() {
		return refuse("%s is not an administrator, and only administrators change accounts", u.Name)
	}
	return err
}
