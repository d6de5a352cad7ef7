package identity_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// setUpLink makes a link for the user "first".
func (f *fixture) setUpLink() (secret string) {
	f.Helper()
	f.is(f.write(func(tx *store.Tx) (err error) {
		secret, err = f.CreateSetUpLink(f.Context(), tx, "second", "first")
		return err
	}), nil)
	return secret
}

func TestFirstAdminLinksMakeOneAdministrator(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		f, ctx := &fixture{T: t, store: storetest.Open(t, cfg)}, t.Context()
		f.Service = identity.New(f.store)
		var links []string
		for range 3 {
			link, err := f.FirstAdminLink(ctx)
			f.is(err, nil)
			links = append(links, link)
		}
		f.refused(errOf(f.UseSetUpLink(ctx, links[0], "not a name", password, "a")), "user name")
		f.refused(errOf(f.UseSetUpLink(ctx, links[0], "admin", "short", "a")), "characters")
		user, err := f.SetUpLinkUser(ctx, links[0])
		f.is(err, nil)
		f.equal(user, "")

		f.equal(winners(6, func(i int) error {
			return errOf(identity.New(f.store).UseSetUpLink(ctx, links[i%3], fmt.Sprint("Admin", i), password, "a"))
		}), 1)
		users, err := f.Users(ctx)
		f.is(err, nil)
		f.equal(len(users) == 1 && users[0].IsAdmin(), true)
		f.session(f.signIn(users[0].Name), nil)
		for _, link := range links {
			f.refused(errOf(f.SetUpLinkUser(ctx, link)), "expired")
		}
		link, err := f.FirstAdminLink(ctx)
		f.is(err, nil)
		f.equal(link, "")
	})
}

func TestTheFirstAdminLinkLastsUntilThereIsAnAdministrator(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		f, ctx := &fixture{T: t, store: storetest.Open(t, cfg)}, t.Context()
		f.Service = identity.New(f.store)
		before, err := f.FirstAdminLink(ctx)
		f.is(err, nil)
		person := teamMember("ada")
		person.Groups = []string{"platform.Admin", "platform.admins"}
		f.session(f.SignInExternally(ctx, person))
		after, err := f.FirstAdminLink(ctx)
		f.is(err, nil)
		f.is(errOf(f.SetUpLinkUser(ctx, before)), nil)
		f.refused(errOf(f.UseSetUpLink(ctx, after, "ada", password, "a")), "already exists")

		person.Groups = []string{"platform.admin"}
		f.session(f.SignInExternally(ctx, person))
		for _, link := range []string{before, after} {
			f.refused(errOf(f.UseSetUpLink(ctx, link, "admin", password, "a")), "expired")
		}
	})
}

func TestASetUpLinkWorksOnce(t *testing.T) {
	each(t, func(f *fixture) {
		ctx := f.Context()
		old, link := f.signIn("first"), f.setUpLink()
		user, err := f.SetUpLinkUser(ctx, link)
		f.is(err, nil)
		f.equal(user, "first")
		f.equal(winners(4, func(int) error {
			return errOf(identity.New(f.store).UseSetUpLink(ctx, link, "second", newPassword, "a"))
		}), 1)
		f.is(f.login("first", newPassword, "a"), nil)
		f.is(f.login("second", password, "a"), nil)
		f.is(errOf(f.Authenticate(ctx, identity.DigestOf(old.Session))), identity.ErrUnauthenticated)

		f.addTOTP("first")
		link = f.setUpLink()
		f.is(errOf(f.PendingSignIn(ctx, link)), identity.ErrSignIn)
		in, err := f.UseSetUpLink(ctx, link, "", password, "a")
		f.is(err, nil)
		f.equal(in, identity.SignIn{Pending: in.Pending, TOTP: true})
		f.refused(errOf(f.SetUpLinkUser(ctx, in.Pending)), "expired")

		for _, end := range []func(){
			func() { f.setUpLink() },
			func() { f.clock.Advance(24 * time.Hour) },
			func() {
				f.is(f.ChangePassword(ctx, identity.Attempt{Name: "first", Password: password}, newPassword, ""), nil)
			},
			func() { f.administer(f.resetPassword, "first") },
			func() { f.administer(f.Offboard, "first"); f.administer(f.Enable, "first") },
			func() { f.administer(f.Disable, "first") },
		} {
			link := f.setUpLink()
			end()
			f.refused(errOf(f.UseSetUpLink(ctx, link, "", password, "a")), "ask an administrator")
		}
	})
}
