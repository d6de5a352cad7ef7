package identity_test

import (
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func TestExternalSignIn(t *testing.T) {
	each(t, func(f *fixture) {
		ctx := f.Context()
		signIn := func(subject, name string, groups []string) (identity.SignIn, error) {
			return f.SignInExternally(ctx, identity.External{Issuer: "https://id.example", Subject: subject, Name: name, Groups: groups})
		}
		groups := func() []string {
			user, err := f.User(ctx, f.store, "third")
			f.is(err, nil)
			return user.Groups
		}
		f.refused(errOf(signIn("1", "First", nil)), "another account")
		f.refused(errOf(signIn("", "third", nil)), "subject")
		f.refused(errOf(signIn("1", "", nil)), "user name")
		f.equal(winners(8, func(int) error { return errOf(signIn("1", "Third", []string{"sql.read", "All staff"})) }), 8)
		f.equal(groups(), []string{"sql.read"})
		f.equal(f.factors("third"), identity.Factors{External: true})
		f.is(f.login("third", "", "a"), identity.ErrSignIn)
		f.refused(errOf(signIn("2", "third", nil)), "another account")
		f.refused(errOf(f.SignInExternally(ctx, identity.External{Issuer: "https://other.example", Subject: "1", Name: "third"})), "another account")

		f.equal(f.session(signIn("1", "first", nil)).User, "third")
		f.equal(groups(), []string{"sql.read"})
		f.session(signIn("1", "third", []string{}))
		f.equal(groups(), []string{})

		f.addTOTP("third")
		in, err := signIn("1", "third", nil)
		f.is(err, nil)
		f.equal(in, identity.SignIn{Pending: in.Pending, TOTP: true})

		f.administer(f.Disable, "third")
		f.is(errOf(signIn("1", "third", nil)), identity.ErrSignIn)
		f.administer(f.Offboard, "third")
		f.is(errOf(signIn("1", "fourth", nil)), identity.ErrSignIn)
		f.administer(f.Enable, "third")
		f.is(errOf(signIn("1", "third", nil)), identity.ErrSignIn)
		f.equal(f.factors("third"), identity.Factors{External: true})
		f.administer(f.resetPassword, "third")
		f.equal(f.session(signIn("1", "fourth", nil)).User, "third")
		f.equal(f.rows("users"), 3)
	})
}

func teamMember(name string) identity.External {
	return identity.External{Issuer: "https://id.example", Subject: name, Name: name}
}

func TestOnlyTheOperatorGivesAProvidersUserAnotherWayIn(t *testing.T) {
	each(t, func(f *fixture) {
		ctx, key := f.Context(), f.newAuthenticator()
		f.session(f.SignInExternally(ctx, teamMember("third")))
		key.register("third")
		wantNoOtherWay := func() {
			f.Helper()
			f.refused(f.ChangePassword(ctx, identity.Attempt{Name: "third"}, password, ""), "identity provider")
			f.refused(f.write(func(tx *store.Tx) error { return errOf(f.CreateSetUpLink(ctx, tx, "first", "third")) }), "identity provider")
			f.is(f.login("third", password, "a"), identity.ErrSignIn)
			f.is(errOf(key.signIn("")), identity.ErrSignIn)
		}
		f.refused(f.AllowPasskeyAlone(ctx, "third", true), "identity provider")
		wantNoOtherWay()

		// A store of the first release may hold the permission.
		f.is(errOf(f.store.Exec(ctx, `UPDATE users SET passkey_alone = TRUE`)), nil)
		f.equal(f.factors("third").PasskeyAlone, false)
		wantNoOtherWay()
		in, err := f.SignInExternally(ctx, teamMember("third"))
		f.is(err, nil)
		f.session(key.signIn(in.Pending))

		f.administer(f.Offboard, "third")
		f.administer(f.Enable, "third")
		wantNoOtherWay()

		hash, err := f.HashPassword(ctx, newPassword)
		f.is(err, nil)
		f.is(f.write(func(tx *store.Tx) error { return f.Reset(ctx, tx, identity.Operator, "third", hash) }), nil)
		f.is(f.ChangePassword(ctx, identity.Attempt{Name: "third", Password: newPassword}, password, ""), nil)
		f.is(f.login("third", password, "a"), nil)
		f.administer(f.resetPassword, "third")
		wantNoOtherWay()
	})
}

func TestASessionIsAsOldAsItsLatestProof(t *testing.T) {
	each(t, func(f *fixture) {
		ctx, now, person := f.Context(), f.clock.Now().UnixMilli(), teamMember("third")
		for given, want := range map[time.Time]int64{
			{}: now, time.Unix(0, 0): 0, time.UnixMilli(now - 3_600_000): now - 3_600_000, time.UnixMilli(now + 60_000): now,
		} {
			person.AuthenticatedAt = given
			f.equal(f.session(f.SignInExternally(ctx, person)).AuthenticatedAt.UnixMilli(), want)
		}

		_, codes := f.addTOTP("third")
		person.AuthenticatedAt = time.Unix(0, 0)
		in, err := f.SignInExternally(ctx, person)
		f.is(err, nil)
		f.equal(f.session(f.SignInWithCode(ctx, in.Pending, codes[0], "a")).AuthenticatedAt.UnixMilli(), now)
	})
}
