package identity

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

// State says whether a user, and so each of its credentials, may act.
type State string

// Enabling a Disabled user brings its credentials back. An Offboarded user has
// lost them for good, with its groups, its attributes and every way to sign in.
const (
	Active     State = "active"
	Disabled   State = "disabled"
	Offboarded State = "offboarded"
)

// A User is a person.
type User struct {
	Name      string    `json:"name"`
	Groups    []string  `json:"groups"`
	State     State     `json:"state"`
	CreatedAt time.Time `json:"created_at"`

	// Attributes are what row filters and claims know about the person.
	Attributes map[string]string `json:"attributes"`

	password PasswordHash
}

// IsAdmin reports whether the user is an administrator at this moment.
func (u User) IsAdmin() bool { return u.State == Active && slices.Contains(u.Groups, adminGroup) }

const selectUsers = `SELECT name, group_names, state, created_at, password_hash, attributes FROM users`

func scanUser(row store.Row) (User, error) {
	var u User
	var groups string
	var created int64
	err := row.Scan(&u.Name, &groups, &u.State, &created, &u.password, (*storedAttributes)(&u.Attributes))
	u.Groups, u.CreatedAt = strings.Fields(groups), time.UnixMilli(created).UTC()
	return u, err
}

// Users lists everyone, by name.
func (s *Service) Users(ctx context.Context) ([]User, error) {
	return store.Collect(ctx, s.store, scanUser, selectUsers+` ORDER BY name`)
}

// User finds one user. A name that nobody has is a *RefusedError.
func (s *Service) User(ctx context.Context, r store.Reader, name string) (User, error) {
	u, err := findUser(ctx, r, name)
	if errors.Is(err, store.ErrNotFound) {
		return User{}, refuse("there is no user %.128q", name)
	}
	return u, err
}

func findUser(ctx context.Context, r store.Reader, name string) (User, error) {
	if name = canonical(name); !userName.MatchString(name) {
		return User{}, store.ErrNotFound
	}
	return scanUser(r.QueryRow(ctx, selectUsers+` WHERE name = $1`, name))
}

// AddUser creates an active user. With an empty password it can't sign in yet.
func (s *Service) AddUser(ctx context.Context, tx *store.Tx, by, name string, groups []string, password PasswordHash) error {
	if name = canonical(name); !userName.MatchString(name) {
		return refuse("%.128q is not a user name: use up to 128 letters from a to z, digits and signs of an email address, "+
			"such as . _ @ + - ' #, starting with a letter, digit or _", name)
	}
	groups, err := cleanGroups(groups)
	if err != nil {
		return err
	}
	if err := lockUsers(ctx, tx); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `INSERT INTO users (name, group_names, state, created_at, password_hash) VALUES ($1, $2, $3, $4, $5)`,
		name, strings.Join(groups, " "), string(Active), s.store.Now().UnixMilli(), string(password))
	if errors.Is(err, store.ErrDuplicate) {
		return refuse("the user %q already exists", name)
	}
	record(tx, name, "", SecurityNote{Action: "user_added", By: by, Groups: groups})
	return err
}

// SetGroups replaces a user's groups. An offboarded user can be given none.
func (s *Service) SetGroups(ctx context.Context, tx *store.Tx, by, name string, groups []string) error {
	groups, err := cleanGroups(groups)
	if err != nil {
		return err
	}
	return s.changeUser(ctx, tx, by, name, "groups_set", func(u *User) error {
		if u.State == Offboarded && len(groups) > 0 {
			return refuseInactive(*u)
		}
		u.Groups = groups
		return nil
	})
}

// Disable stops a user and its credentials until Enable.
func (s *Service) Disable(ctx context.Context, tx *store.Tx, by, name string) error {
	return s.changeUser(ctx, tx, by, name, "user_disabled", func(u *User) error {
		if u.State == Active {
			u.State = Disabled
		}
		return deleteOneTimeSecrets(ctx, tx, u.Name, pendingSignIn)
	})
}

// Enable lets a user act again. An offboarded one starts with nothing, whatever
// the store holds.
func (s *Service) Enable(ctx context.Context, tx *store.Tx, by, name string) error {
	return s.changeUser(ctx, tx, by, name, "user_enabled", func(u *User) error {
		if u.State == Offboarded {
			u.Groups, u.Attributes, u.password = []string{}, map[string]string{}, ""
		}
		u.State = Active
		return nil
	})
}

// Offboard ends everything that a user has. The name stays, for the audit log.
func (s *Service) Offboard(ctx context.Context, tx *store.Tx, by, name string) error {
	return s.changeUser(ctx, tx, by, name, "user_offboarded", func(u *User) error {
		u.State, u.Groups, u.Attributes, u.password = Offboarded, []string{}, map[string]string{}, ""
		if err := removeSecondFactors(ctx, tx, u.Name); err != nil {
			return err
		}
		if err := deleteOneTimeSecrets(ctx, tx, u.Name, setUpLink); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `UPDATE external_identities SET ended = TRUE WHERE user_name = $1`, u.Name); err != nil {
			return err
		}
		// A consent that is yet to be redeemed, or a sign-in to an upstream server, would outlive a later Enable.
		for _, table := range []string{"oauth_codes", "upstream_sign_ins", "upstream_connections"} {
			if _, err := tx.Exec(ctx, `DELETE FROM `+table+` WHERE user_name = $1`, u.Name); err != nil {
				return err
			}
		}
		return s.revokeAll(ctx, tx, u.Name, AgentToken, OAuthGrant, APILogin, BrowserSession)
	})
}

// Reset replaces a user's password, removes its second factors and ends its
// sign-ins. Its agents keep working. An account of an identity provider gets
// back the sign-in that offboarding ended.
func (s *Service) Reset(ctx context.Context, tx *store.Tx, by, name string, password PasswordHash) error {
	return s.changeUser(ctx, tx, by, name, "user_reset", func(u *User) error {
		if u.State == Offboarded {
			return refuseInactive(*u)
		}
		u.password = password
		if err := removeSecondFactors(ctx, tx, u.Name); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `UPDATE external_identities SET ended = FALSE WHERE user_name = $1`, u.Name); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `DELETE FROM counters WHERE name = $1`, codeCounter(u.Name)); err != nil {
			return err
		}
		return s.replacePassword(ctx, tx, u.Name, password, "")
	})
}

// lockUsers takes the one lock that serves all users. With one each, two
// administrators could remove each other.
func lockUsers(ctx context.Context, tx *store.Tx) error { return tx.Lock(ctx, "users") }

// lockUser reads a user that no other transaction can change meanwhile.
func (s *Service) lockUser(ctx context.Context, tx *store.Tx, name string) (User, error) {
	if err := lockUsers(ctx, tx); err != nil {
		return User{}, err
	}
	return s.User(ctx, tx, name)
}

func (s *Service) lockActiveUser(ctx context.Context, tx *store.Tx, name string) (User, error) {
	u, err := s.lockUser(ctx, tx, name)
	if err == nil && u.State != Active {
		return User{}, refuseInactive(u)
	}
	return u, err
}

func refuseInactive(u User) error { return refuse("%s is %s: enable the user first", u.Name, u.State) }

func (s *Service) changeUser(ctx context.Context, tx *store.Tx, by, name, action string, change func(*User) error) error {
	before, err := s.lockUser(ctx, tx, name)
	if err != nil {
		return err
	}
	after := before
	if err := change(&after); err != nil {
		return err
	}
	if before.IsAdmin() && !after.IsAdmin() {
		another, err := hasAdminBesides(ctx, tx, before.Name)
		if err != nil {
			return err
		}
		if !another {
			return refuse("%s is the last administrator: give %s to someone else first", before.Name, adminGroup)
		}
	}
	note := SecurityNote{Action: action, By: by}
	if !slices.Equal(before.Groups, after.Groups) {
		note.Previous, note.Groups = before.Groups, after.Groups
	}
	if !maps.Equal(before.Attributes, after.Attributes) {
		note.PreviousAttributes, note.Attributes = before.Attributes, after.Attributes
	}
	attributes, err := json.Marshal(after.Attributes)
	if err != nil {
		return err
	}
	record(tx, before.Name, "", note)
	tx.InvalidateFor(before.Name)
	_, err = tx.Exec(ctx, `UPDATE users SET group_names = $1, state = $2, password_hash = $3, attributes = $4 WHERE name = $5`,
		strings.Join(after.Groups, " "), string(after.State), string(after.password), string(attributes), before.Name)
	return err
}
