package identity_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/oauth/identity"
)

func TestAddingAndRemovingPasskeys(t *testing.T) {
	each(t, func(f *fixture) {
		ctx := f.Context()
		for _, address := range []string{"http://127.0.0.1:8080", "http://[::1]:8080", ""} {
			f.refused(errOf(f.BeginPasskey(ctx, address, "first")), "localhost")
			f.refused(errOf(f.BeginPasskeySignIn(ctx, address, "")), "localhost")
		}
		f.refused(f.AllowPasskeyAlone(ctx, "first", true), "add one")
		c, err := f.BeginPasskey(ctx, origin, "first")
		f.is(err, nil)
		response := f.newAuthenticator().create(c)
		f.refused(errOf(f.FinishPasskey(ctx, origin, "second", c.State, "", response)), "start again")
		f.refused(errOf(f.FinishPasskey(ctx, origin, "first", c.State, "a\nb", response)), "label")
		f.refused(errOf(f.FinishPasskey(ctx, origin, "first", c.State, "", []byte("{}"))), "not accepted")
		codes, err := f.FinishPasskey(ctx, origin, "first", c.State, "", response)
		f.is(err, nil)
		f.equal(len(codes), 10)
		f.refused(errOf(f.FinishPasskey(ctx, origin, "first", c.State, "", f.newAuthenticator().create(c))), "already")

		f.is(f.login("first", password, "a"), identity.ErrSignIn)
		_, _, err = f.Login(ctx, identity.Attempt{Name: "first", Password: password, Code: codes[0]})
		f.is(err, nil)

		_, codes = f.addTOTP("first")
		f.equal(codes == nil, true)
		f.is(f.AllowPasskeyAlone(ctx, "first", true), nil)
		id := f.factors("first").Passkeys[0].ID
		f.refused(f.RemovePasskey(ctx, "second", id), "no such")
		f.is(f.RemovePasskey(ctx, "first", id), nil)
		f.equal(f.factors("first"), identity.Factors{Password: true, TOTP: true, RecoveryCodesLeft: 9})

		for range 20 {
			f.newAuthenticator().register("first")
		}
		f.refused(errOf(f.BeginPasskey(ctx, origin, "first")), "limit")
		c, err = f.BeginPasskeySignIn(ctx, origin, f.signIn("first").Pending)
		f.is(err, nil)
		f.equal(len(c.State) < 1000, true)
		f.is(f.AllowPasskeyAlone(ctx, "first", true), nil)
		f.administer(f.resetPassword, "first")
		f.equal(f.factors("first"), identity.Factors{})
	})
}

func TestPasskeyAsSecondStep(t *testing.T) {
	each(t, func(f *fixture) {
		key, foreign := f.newAuthenticator(), f.newAuthenticator()
		key.flags, key.counter = userPresent, 5
		key.register("first")
		foreign.register("second")
		in := f.signIn("first")
		f.equal(in, identity.SignIn{Pending: in.Pending, Passkey: true})
		f.is(errOf(foreign.signIn(in.Pending)), identity.ErrSignIn)
		key.counter++
		f.equal(f.session(key.signIn(in.Pending)).User, "first")
		f.equal(f.factors("first").Passkeys[0].UsedAt, f.clock.Now())
		f.is(errOf(f.BeginPasskeySignIn(f.Context(), origin, in.Pending)), identity.ErrSignIn)
		// A counter that stands still is the sign of a copy.
		f.is(errOf(key.signIn(f.signIn("first").Pending)), identity.ErrSignIn)

		// A PIN that was set later counts only after it was used with the password.
		f.is(f.AllowPasskeyAlone(f.Context(), "first", true), nil)
		key.flags |= userVerified
		key.counter++
		f.is(errOf(key.signIn("")), identity.ErrSignIn)
		f.session(key.signIn(f.signIn("first").Pending))
		key.counter++
		f.session(key.signIn(""))
	})
}

func TestPasskeyAlone(t *testing.T) {
	each(t, func(f *fixture) {
		ctx := f.Context()
		key := f.newAuthenticator()
		key.register("first")
		f.is(errOf(key.signIn("")), identity.ErrSignIn)
		f.is(f.AllowPasskeyAlone(ctx, "first", true), nil)
		f.equal(f.session(key.signIn("")).User, "first")
		for _, spoil := range []func(*authenticator){
			func(a *authenticator) { a.flags = userPresent },
			func(a *authenticator) { a.origin = "http://localhost:9090" },
			func(a *authenticator) { a.key = f.newAuthenticator().key },
			func(a *authenticator) { a.handle = base64URL([]byte("another")) },
		} {
			spoiled := *key
			spoil(&spoiled)
			f.is(errOf(spoiled.signIn("")), identity.ErrSignIn)
		}

		stored := func() int { return f.rows("audit") + f.rows("counters") + f.rows("sign_in_tickets") }
		before := stored()
		f.is(errOf(f.newAuthenticator().signIn("")), identity.ErrSignIn)
		f.equal(stored(), before)

		c, err := f.BeginPasskeySignIn(ctx, origin, "")
		f.is(err, nil)
		response := key.get(c)
		random := rand.New(rand.NewPCG(1, 2))
		for range 50 {
			f.is(errOf(f.FinishPasskeySignIn(ctx, origin, c.State[:random.IntN(len(c.State))], response, "a")), identity.ErrSignIn)
			f.is(errOf(f.FinishPasskeySignIn(ctx, origin, c.State, response[:random.IntN(len(response))], "a")), identity.ErrSignIn)
		}
		f.equal(winners(16, func(int) error { return errOf(f.FinishPasskeySignIn(ctx, origin, c.State, response, "a")) }), 1)

		c, err = f.BeginPasskeySignIn(ctx, origin, "")
		f.is(err, nil)
		f.clock.Advance(5 * time.Minute)
		f.is(errOf(f.FinishPasskeySignIn(ctx, origin, c.State, key.get(c), "a")), identity.ErrSignIn)
		f.administer(f.Disable, "first")
		f.is(errOf(key.signIn("")), identity.ErrSignIn)
	})
}
