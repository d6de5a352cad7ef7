package identity

import (
	"context"
	"slices"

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

// HasAdmin reports whether anyone is an administrator. Once someone is, that
// stays so, as the last one can't be removed.
func (s *Service) HasAdmin(ctx context.Context, r store.Reader) (bool, error) {
	return hasAdminBesides(ctx, r, nobody)
}

func hasAdminBesides(ctx context.Context, r store.Reader, user string) (bool, error) {
	likely, err := store.Collect(ctx, r, scanUser, selectUsers+` WHERE name <> $1 AND group_names LIKE $2`, user, "%"+adminGroup+"%")
	return slices.ContainsFunc(likely, User.IsAdmin), err
}
