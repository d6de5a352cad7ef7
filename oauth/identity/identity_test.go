package identity_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pquerna/otp"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const password = "café au lait"

type fixture struct {
	*testing.T
	*identity.Service
	store *store.Store
	clock storetest.Clock
}

// each runs test on both stores, with the administrators "first" and "second".
func each(t *testing.T, test func(*fixture)) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		f := &fixture{T: t}
		cfg.Now = f.clock.Now
		f.store = storetest.Open(t, cfg)
		f.Service = identity.New(f.store)
		hash, err := f.HashPassword(t.Context(), password)
		f.is(err, nil)
		for _, name := range []string{"first", "second"} {
			f.is(f.write(func(tx *store.Tx) error {
				return f.AddUser(t.Context(), tx, identity.Operator, name, []string{"platform.admin"}, hash)
			}), nil)
		}
		test(f)
	})
}

func (f *fixture) write(change func(*store.Tx) error) error {
	return f.store.Write(f.Context(), change)
}

func (f *fixture) is(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got %v, want %v", err, want)
	}
}

func (f *fixture) login(name, password, address string) error {
	_, _, err := f.Login(f.Context(), identity.Attempt{Name: name, Password: password, Address: address})
	return err
}

func throttled(err error) bool {
	_, ok := errors.AsType[*identity.ThrottledError](err)
	return ok
}

func TestNamesIgnoreCaseAndPasswordsTheirEncoding(t *testing.T) {
	each(t, func(f *fixture) {
		f.is(f.login(" First", "cafe\u0301 au lait", "a"), nil)
		f.is(f.login("first", "Café au lait", "a"), identity.ErrSignIn)
		f.is(f.login("first\x00", password, "a"), identity.ErrSignIn)
		err := f.write(func(tx *store.Tx) error { return f.AddUser(f.Context(), tx, identity.Operator, "FIRST", nil, "") })
		if _, ok := errors.AsType[*identity.RefusedError](err); !ok {
			f.Errorf("a second FIRST: %v", err)
		}
	})
}

func TestGuessesAreThrottledAlikeForKnownAndUnknownNames(t *testing.T) {
	each(t, func(f *fixture) {
		for _, name := range []string{"first", "nobody"} {
			for range 5 {
				f.is(f.login(name, "a wrong guess", "stranger"), identity.ErrSignIn)
			}
			if err := f.login(name, password, "stranger"); !throttled(err) {
				f.Errorf("%s: the sixth attempt gave %v", name, err)
			}
		}
		f.is(f.login("first", password, "home"), nil)

		for i := range 20 {
			f.is(f.login("first", "a wrong guess", fmt.Sprint("stranger ", i)), identity.ErrSignIn)
		}
		if err := f.login("first", password, "another stranger"); !throttled(err) {
			f.Errorf("the 26th guess gave %v", err)
		}
		f.clock.Advance(15 * time.Minute)
		f.is(f.login("first", password, "stranger"), nil)
	})
}

func TestTwoAdministratorsCannotRemoveEachOther(t *testing.T) {
	each(t, func(f *fixture) {
		var errs [2]error
		var wg sync.WaitGroup
		for i, name := range []string{"first", "second"} {
			wg.Go(func() {
				errs[i] = f.write(func(tx *store.Tx) error { return f.Offboard(f.Context(), tx, identity.Operator, name) })
			})
		}
		wg.Wait()
		if (errs[0] == nil) == (errs[1] == nil) {
			f.Errorf("got %v", errs)
		}
	})
}

func TestDisablingPausesATokenAndOffboardingEndsIt(t *testing.T) {
	each(t, func(f *fixture) {
		ctx, secret := f.Context(), ""
		f.is(f.write(func(tx *store.Tx) (err error) {
			_, secret, err = f.CreateToken(ctx, tx, identity.Operator, identity.TokenRequest{User: "first", Scopes: []string{"sql.read"}, Lifetime: time.Hour})
			return err
		}), nil)
		enable := func(tx *store.Tx) error { return f.Enable(ctx, tx, identity.Operator, "first") }
		for _, step := range []struct {
			change func(*store.Tx) error
			want   error
		}{
			{func(tx *store.Tx) error { return f.Disable(ctx, tx, identity.Operator, "first") }, identity.ErrUnauthenticated},
			{enable, nil},
			{func(tx *store.Tx) error { return f.Offboard(ctx, tx, identity.Operator, "first") }, identity.ErrUnauthenticated},
			{enable, identity.ErrUnauthenticated},
		} {
			f.is(f.write(step.change), nil)
			f.is(f.Sweep(ctx), nil)
			_, err := f.Authenticate(ctx, identity.DigestOf(secret))
			f.is(err, step.want)
		}
		f.is(f.login("first", password, "a"), identity.ErrSignIn)
	})
}

func TestAnOffboardedUserIsGivenNothing(t *testing.T) {
	each(t, func(f *fixture) {
		ctx := f.Context()
		setGroups := func(groups ...string) error {
			return f.write(func(tx *store.Tx) error { return f.SetGroups(ctx, tx, "second", "first", groups) })
		}
		hash, err := f.HashPassword(ctx, password)
		f.is(err, nil)
		reset := func(tx *store.Tx) error { return f.Reset(ctx, tx, "second", "first", hash) }

		// A disabled user can be put right before they are enabled.
		f.administer(f.Disable, "first")
		f.is(setGroups("sql.read"), nil)
		f.is(f.write(reset), nil)

		f.administer(f.Offboard, "first")
		f.administer(f.Disable, "first")
		f.refused(setGroups("sql.read"), "first is offboarded")
		f.refused(f.write(reset), "first is offboarded")
		f.is(setGroups(), nil)

		// A store of the first release may hold both.
		f.is(errOf(f.store.Exec(ctx, `UPDATE users SET group_names = 'platform.admin', password_hash = $1`, string(hash))), nil)
		f.administer(f.Enable, "first")
		user, err := f.User(ctx, f.store, "first")
		f.is(err, nil)
		f.equal(user.Groups, []string{})
		f.is(f.login("first", password, "a"), identity.ErrSignIn)
	})
}

func TestANameMayBeAnEmailAddress(t *testing.T) {
	each(t, func(f *fixture) {
		for _, name := range []string{
			"Sean.O'Brien@example.com", "ada_example.org#EXT#@team.onmicrosoft.com", "r&d=1@example.com", "auth0|5f7c", "_build", "a!$%41*?^{}~",
		} {
			f.equal(f.session(f.SignInExternally(f.Context(), teamMember(name))).User, strings.ToLower(name))
			setUp, err := f.BeginTOTP(name)
			f.is(err, nil)
			key, err := otp.NewKeyFromURL(setUp.URL)
			f.is(err, nil)
			f.equal([]string{key.AccountName(), key.Secret()}, []string{strings.ToLower(name), setUp.Secret})
		}
		for _, name := range []string{
			"-a", "=a", "+a", "@a", "'a", "..", "a/b", `a\b`, "a`b", `a"b`, "a<b", "a:b", "a,b", "a;b", "a b", "(operator)", "\u0430dmin", strings.Repeat("a", 129),
		} {
			f.refused(errOf(f.SignInExternally(f.Context(), teamMember(name))), "not a user name")
		}
	})
}
