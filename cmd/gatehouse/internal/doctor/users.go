package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func (e *checker) checkUsers(ctx context.Context, st *store.Store) {
	const check = "users"
	people := identity.New(st)
	users, err := people.Users(ctx)
	var bypassing []string
	if err == nil && e.OIDC != nil {
		bypassing, err = teamUsersWithPassword(ctx, people, users)
	}
	if err != nil {
		e.fail(check, err.Error(), "If the store is damaged, use `gatehouse restore`.")
		return
	}
	if slices.ContainsFunc(users, identity.User.IsAdmin) {
		e.pass(check, "there is an administrator")
	} else {
		e.warn(check, "there is no administrator yet, and whoever has the link that `gatehouse serve` prints can become one",
			"Open that link, or run `gatehouse user add NAME --groups platform.admin`.")
	}
	if len(bypassing) > 0 {
		e.warn(check, "these have a password, which outlasts their removal at the identity provider: "+strings.Join(bypassing, ", "),
			"Unless that is meant, run `gatehouse user reset NAME` for each.")
	}
}

func teamUsersWithPassword(ctx context.Context, people *identity.Service, users []identity.User) (names []string, err error) {
	for _, u := range users {
		factors, err := people.Factors(ctx, u.Name)
		if err != nil {
			return nil, err
		}
		if factors.External && factors.Password {
			names = append(names, u.Name)
		}
	}
	return names, nil
}
