package identity_test

import (
	"errors"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/oauth/identity"
)

func TestAClockSetBackNeitherLiftsNorProlongsAThrottle(t *testing.T) {
	each(t, func(f *fixture) {
		_, recovery := f.addTOTP("first")
		withCode := func(code string) error {
			return errOf(f.SignInWithCode(f.Context(), f.signIn("first").Pending, code, "a"))
		}
		pending := f.signIn("first").Pending
		for range 10 {
			f.is(errOf(f.SignInWithCode(f.Context(), pending, wrongCode, "a")), identity.ErrSignIn)
		}
		for range 5 {
			f.is(f.login("second", "a wrong guess", "a"), identity.ErrSignIn)
		}
		f.clock.Advance(-time.Hour)
		for _, err := range []error{f.login("second", password, "a"), withCode(recovery[0])} {
			if e, ok := errors.AsType[*identity.ThrottledError](err); !ok || e.RetryAfter > 15*time.Minute {
				f.Errorf("right after the step: %v", err)
			}
		}
		f.clock.Advance(15 * time.Minute)
		f.is(f.login("second", password, "a"), nil)
		f.is(withCode(recovery[0]), nil)
	})
}
