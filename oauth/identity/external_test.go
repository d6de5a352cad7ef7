package identity_test

import (
	"testing"

	"github.com/gatehouse/gatehouse/oauth/identity"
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
		f.is(f.ChangePassword(ctx, identity.Attempt{Name: "third"}, password, ""), nil)
		f.is(f.login("third", password, "a"), nil)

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
		f.equal(f.factors("third"), identity.Factors{})
		f.equal(f.rows("users"), 3)
	})
}
