package identity

import (
	"context"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

const (
	setUpLifetime = 24 * time.Hour

	// One for each replica, but a process that keeps restarting adds no more.
	maxFirstAdminLinks = 100

	// nobody holds the links for the first administrator.
	nobody = ""
)

// CreateSetUpLink returns a secret with which a user can choose a password,
// once and within a day. It replaces the user's earlier link. It refuses a user
// who signs in only through an identity provider.
func (s *Service) CreateSetUpLink(ctx context.Context, tx *store.Tx, by, user string) (secret string, err error) {
	u, err := s.lockActiveUser(ctx, tx, user)
	if err != nil {
		return "", err
	}
	if err := allowLocalSignIn(ctx, tx, u, "a set-up link"); err != nil {
		return "", err
	}
	record(tx, u.Name, "", SecurityNote{Action: "set_up_link_created", By: by})
	return s.newOneTimeSecret(ctx, tx, setUpLink, u.Name, setUpLifetime, 1)
}

// FirstAdminLink returns a secret that creates the first administrator, or ""
// if there is one. Every such secret lasts a day, or until there is one.
func (s *Service) FirstAdminLink(ctx context.Context) (secret string, err error) {
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		if err := lockUsers(ctx, tx); err != nil {
			return err
		}
		if exists, err := s.HasAdmin(ctx, tx); err != nil || exists {
			return err
		}
		record(tx, nobody, "", SecurityNote{Action: "first_admin_link_created", By: Operator})
		secret, err = s.newOneTimeSecret(ctx, tx, setUpLink, nobody, setUpLifetime, maxFirstAdminLinks)
		return err
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// SetUpLinkUser returns whose link this is, or "" if it creates the first
// administrator. A dead link is a *RefusedError.
func (s *Service) SetUpLinkUser(ctx context.Context, secret string) (user string, err error) {
	return s.setUpLinkOwner(ctx, s.store, secret)
}

func (s *Service) setUpLinkOwner(ctx context.Context, r store.Reader, secret string) (string, error) {
	name, err := s.oneTimeSecretOwner(ctx, r, setUpLink, DigestOf(secret))
	var needless bool
	if err == nil && name == nobody {
		needless, err = s.HasAdmin(ctx, r)
	}
	if needless || errors.Is(err, store.ErrNotFound) {
		return "", refuse("this link has expired or was already used: sign in, or ask an administrator for a new one")
	}
	if err != nil || name == nobody {
		return name, err
	}
	user, err := findUser(ctx, r, name)
	if err == nil && user.State != Active {
		return "", refuse("this account is %s: ask an administrator to enable it", user.State)
	}
	return user.Name, err
}

// UseSetUpLink sets the password, and counts as the first step of a sign-in.
// name is read only for the first administrator. Bad input leaves the link alive.
func (s *Service) UseSetUpLink(ctx context.Context, secret, name, password, address string) (SignIn, error) {
	// A stranger gets no hashing.
	if _, err := s.SetUpLinkUser(ctx, secret); err != nil {
		return SignIn{}, err
	}
	hash, err := s.HashPassword(ctx, password)
	if err != nil {
		return SignIn{}, err
	}
	return s.signInStep(ctx, func(tx *store.Tx) (SignIn, error) {
		if err := lockUsers(ctx, tx); err != nil {
			return SignIn{}, err
		}
		user, err := s.setUpLinkOwner(ctx, tx, secret)
		if err != nil {
			return SignIn{}, err
		}
		// Either change ends the link.
		if user == nobody {
			user = canonical(name)
			err = s.AddUser(ctx, tx, Operator, name, []string{adminGroup}, hash)
		} else {
			err = s.replacePassword(ctx, tx, user, hash, "")
		}
		if err != nil {
			return SignIn{}, err
		}
		record(tx, user, "", SecurityNote{Action: "set_up_link_used", By: user, Address: address})
		return s.passFirstStep(ctx, tx, user, proof{method: bySetUpLink, address: address})
	})
}

// ChangePassword ends the user's sign-ins, but for the credential whose id is
// keepCredential. A wrong current password is ErrSignIn. A user without one
// needs none, so a.Name must be someone who is signed in. It refuses a user who
// signs in only through an identity provider.
func (s *Service) ChangePassword(ctx context.Context, a Attempt, newPassword, keepCredential string) error {
	if err := checkNewPassword(newPassword); err != nil {
		return err
	}
	user, err := s.User(ctx, s.store, a.Name)
	switch {
	case err != nil:
	case user.password != "":
		user, err = s.checkPassword(ctx, a)
	default:
		err = allowLocalSignIn(ctx, s.store, user, "a password")
	}
	if err != nil {
		return err
	}
	hash, err := s.HashPassword(ctx, newPassword)
	if err != nil {
		return err
	}
	return s.store.Write(ctx, func(tx *store.Tx) error {
		if err := s.lockUnchanged(ctx, tx, user); err != nil {
			return err
		}
		record(tx, user.Name, keepCredential, SecurityNote{Action: "password_changed", By: user.Name, Address: a.Address})
		return s.replacePassword(ctx, tx, user.Name, hash, keepCredential)
	})
}

// replacePassword ends all that rests on a locked user's old password. Wrong
// codes stay counted.
func (s *Service) replacePassword(ctx context.Context, tx *store.Tx, user string, hash PasswordHash, keepCredential string) error {
	if _, err := tx.Exec(ctx, `UPDATE users SET password_hash = $1 WHERE name = $2`, string(hash), user); err != nil {
		return err
	}
	if err := deleteOneTimeSecrets(ctx, tx, user, pendingSignIn, setUpLink); err != nil {
		return err
	}
	if err := s.forgetFailures(ctx, tx, user); err != nil {
		return err
	}
	tx.InvalidateFor(user)
	_, err := tx.Exec(ctx, `UPDATE credentials SET revoked_at = $1 WHERE user_name = $2 AND kind IN ($3, $4) AND id <> $5 AND revoked_at = 0`,
		s.store.Now().UnixMilli(), user, string(APILogin), string(BrowserSession), keepCredential)
	return err
}
