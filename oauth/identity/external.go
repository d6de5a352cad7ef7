package identity

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/store"
)

const (
	// identityProvider is the actor of a change that follows the provider. No
	// user can have this name.
	identityProvider = "(identity provider)"

	maxExternalID = 1000
)

// An External is a person whom an identity provider vouches for.
type External struct {
	// Issuer and Subject identify the person.
	Issuer, Subject string

	// Name is the user name, if the account is new.
	Name string

	// Groups replace the user's, unless nil. Names that can't be those of a
	// group are dropped, as a provider has groups for other purposes too.
	Groups []string

	// Attributes replace the user's of the same names, and an empty one removes it.
	Attributes map[string]string

	// Address is the network address of the browser.
	Address string

	// AuthenticatedAt is when the provider last checked the person. Zero means now.
	AuthenticatedAt time.Time
}

// SignInExternally is the first step of a sign-in, for a person whose proof the
// caller has verified. It creates the account on first use, but never takes
// over one that exists. A user who is not active gets ErrSignIn.
func (s *Service) SignInExternally(ctx context.Context, e External) (SignIn, error) {
	for _, id := range []string{e.Issuer, e.Subject} {
		if id == "" || len(id) > maxExternalID || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) {
			return SignIn{}, refuse("the identity provider must give an issuer and a subject, each one line of at most %d bytes", maxExternalID)
		}
	}
	groups, err := cleanGroups(slices.DeleteFunc(slices.Clone(e.Groups), func(g string) bool { return !groupName.MatchString(g) }))
	if err != nil {
		return SignIn{}, err
	}
	return s.signInStep(ctx, func(tx *store.Tx) (SignIn, error) {
		if err := lockUsers(ctx, tx); err != nil {
			return SignIn{}, err
		}
		var name string
		var ended bool
		err := tx.QueryRow(ctx, `SELECT user_name, ended FROM external_identities WHERE issuer = $1 AND subject = $2`,
			e.Issuer, e.Subject).Scan(&name, &ended)
		if errors.Is(err, store.ErrNotFound) {
			name, err = canonical(e.Name), s.addExternalUser(ctx, tx, e, groups)
		}
		if err != nil {
			return SignIn{}, err
		}
		user, err := findUser(ctx, tx, name)
		if err != nil {
			return SignIn{}, err
		}
		if ended || user.State != Active {
			return SignIn{}, s.fail(ctx, tx, name, byProvider, e.Address)
		}
		if e.Groups != nil && !slices.Equal(groups, user.Groups) {
			if err := s.SetGroups(ctx, tx, identityProvider, name, groups); err != nil {
				return SignIn{}, err
			}
		}
		if err := s.overwriteAttributes(ctx, tx, user, e.Attributes); err != nil {
			return SignIn{}, err
		}
		return s.passFirstStep(ctx, tx, name, proof{method: byProvider, address: e.Address, at: e.AuthenticatedAt})
	})
}

// needsProvider reports whether the identity provider is the user's only way
// in. It stays so, unless the operator gives them a password: any other way
// would outlast their removal at the provider.
func needsProvider(ctx context.Context, r store.Reader, u User) (needed bool, err error) {
	if u.password == "" {
		err = r.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM external_identities WHERE user_name = $1)`, u.Name).Scan(&needed)
	}
	return needed, err
}

// allowLocalSignIn refuses a user who needsProvider. way names what they asked for.
func allowLocalSignIn(ctx context.Context, r store.Reader, u User, way string) error {
	needed, err := needsProvider(ctx, r, u)
	if needed {
		return refuse("this account signs in through the team's identity provider, so it can't have %s", way)
	}
	return err
}

func (s *Service) addExternalUser(ctx context.Context, tx *store.Tx, e External, groups []string) error {
	switch taken, err := findUser(ctx, tx, e.Name); {
	case err == nil:
		return refuse("the name %q belongs to another account: sign in to it in its usual way, or ask an administrator", taken.Name)
	case !errors.Is(err, store.ErrNotFound):
		return err
	}
	if err := s.AddUser(ctx, tx, identityProvider, e.Name, groups, ""); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `INSERT INTO external_identities (issuer, subject, user_name, ended) VALUES ($1, $2, $3, FALSE)`,
		e.Issuer, e.Subject, canonical(e.Name))
	return err
}
