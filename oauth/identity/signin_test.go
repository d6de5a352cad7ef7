package identity_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

const (
	newPassword = "a new password"
	wrongCode   = "not a code"
	totpStep    = 30 * time.Second
)

func errOf[T any](_ T, err error) error { return err }

func (f *fixture) refused(err error, words string) {
	f.Helper()
	if e, ok := errors.AsType[*identity.RefusedError](err); !ok || !strings.Contains(e.Reason, words) {
		f.Fatalf("got %v, want a refusal with %q", err, words)
	}
}

func (f *fixture) equal(got, want any) {
	f.Helper()
	if fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", want) {
		f.Fatalf("got %+v, want %+v", got, want)
	}
}

func (f *fixture) signIn(name string) identity.SignIn {
	f.Helper()
	in, err := f.SignInWithPassword(f.Context(), identity.Attempt{Name: name, Password: password, Address: "a"})
	f.is(err, nil)
	return in
}

// session checks that a sign-in is complete.
func (f *fixture) session(in identity.SignIn, err error) identity.Credential {
	f.Helper()
	f.is(err, nil)
	bearer, err := f.Authenticate(f.Context(), identity.DigestOf(in.Session))
	f.is(err, nil)
	f.equal(bearer.Credential.Kind, identity.BrowserSession)
	f.equal(in.Pending, "")
	return bearer.Credential
}

func (f *fixture) factors(user string) identity.Factors {
	f.Helper()
	factors, err := f.Factors(f.Context(), user)
	f.is(err, nil)
	return factors
}

func (f *fixture) code(secret string, offset time.Duration) string {
	code, err := totp.GenerateCode(secret, f.clock.Now().Add(offset))
	f.is(err, nil)
	return code
}

func (f *fixture) addTOTP(user string) (secret string, recoveryCodes []string) {
	f.Helper()
	setUp, err := f.BeginTOTP(user)
	f.is(err, nil)
	recoveryCodes, err = f.ConfirmTOTP(f.Context(), user, setUp.State, f.code(setUp.Secret, 0))
	f.is(err, nil)
	return setUp.Secret, recoveryCodes
}

func (f *fixture) administer(change func(context.Context, *store.Tx, string, string) error, user string) {
	f.Helper()
	f.is(f.write(func(tx *store.Tx) error { return change(f.Context(), tx, identity.Operator, user) }), nil)
}

func (f *fixture) resetPassword(ctx context.Context, tx *store.Tx, by, user string) error {
	return f.Reset(ctx, tx, by, user, "")
}

func (f *fixture) rows(table string) (n int) {
	f.Helper()
	f.is(f.store.QueryRow(f.Context(), `SELECT count(*) FROM `+table).Scan(&n), nil)
	return n
}

// actions is the user's security log, oldest first.
func (f *fixture) actions(user string, limit int) (actions []string) {
	events, err := f.SecurityLog(f.Context(), user, limit)
	f.is(err, nil)
	for _, e := range slices.Backward(events) {
		var note struct{ Action, Method string }
		f.is(json.Unmarshal(e.Payload, &note), nil)
		actions = append(actions, strings.TrimSuffix(note.Action+":"+note.Method, ":"))
	}
	return actions
}

// winners counts how many of n concurrent tries succeed.
func winners(n int, try func(i int) error) int64 {
	var wg sync.WaitGroup
	var won atomic.Int64
	for i := range n {
		wg.Go(func() {
			if try(i) == nil {
				won.Add(1)
			}
		})
	}
	wg.Wait()
	return won.Load()
}

func TestTOTPSetUp(t *testing.T) {
	each(t, func(f *fixture) {
		ctx := f.Context()
		setUp, err := f.BeginTOTP("First")
		f.is(err, nil)
		f.equal(strings.HasPrefix(setUp.URL, "otpauth://totp/Gatehouse:first?"), true)
		f.refused(errOf(f.ConfirmTOTP(ctx, "first", setUp.State, wrongCode)), "wrong")
		f.refused(errOf(f.ConfirmTOTP(ctx, "second", setUp.State, f.code(setUp.Secret, 0))), "start again")
		f.refused(errOf(f.NewRecoveryCodes(ctx, "first")), "first")
		again, err := f.ResumeTOTP("first", setUp.State)
		f.is(err, nil)
		f.equal(again, setUp)

		codes, err := f.ConfirmTOTP(ctx, "first", setUp.State, f.code(setUp.Secret, 0))
		f.is(err, nil)
		f.equal(len(codes), 10)
		f.refused(errOf(f.ConfirmTOTP(ctx, "first", setUp.State, f.code(setUp.Secret, 0))), "already")
		f.equal(f.factors("first"), identity.Factors{Password: true, TOTP: true, RecoveryCodesLeft: 10})
		var stored []byte
		f.is(f.store.QueryRow(ctx, `SELECT secret FROM totp_secrets`).Scan(&stored), nil)
		f.equal(bytes.Contains(stored, []byte(setUp.Secret)), false)

		f.is(f.RemoveTOTP(ctx, "first"), nil)
		f.equal(f.factors("first"), identity.Factors{Password: true})
		f.session(f.signIn("first"), nil)
		f.is(f.write(func(tx *store.Tx) error {
			tx.Audit(store.NewEvent(store.Attempted, "first", map[string]string{"action": "a call"}))
			return nil
		}), nil)
		f.equal(f.actions("first", 9), []string{"user_added", "totp_added", "recovery_codes_created", "totp_removed", "signed_in:password"})
		f.clock.Advance(30 * time.Minute)
		f.refused(errOf(f.ResumeTOTP("first", setUp.State)), "expired")
	})
}

func TestCodesWorkOnce(t *testing.T) {
	each(t, func(f *fixture) {
		ctx := f.Context()
		secret, recovery := f.addTOTP("first")
		_, foreign := f.addTOTP("second")
		in := f.signIn("first")
		f.equal(in, identity.SignIn{Pending: in.Pending, TOTP: true})
		shown, err := f.PendingSignIn(ctx, in.Pending)
		f.is(err, nil)
		f.equal(shown, in)
		f.is(errOf(f.Authenticate(ctx, identity.DigestOf(in.Pending))), identity.ErrUnauthenticated)
		for _, code := range []string{f.code(secret, 0), f.code(secret, 2*totpStep), "", "\x00\xff", foreign[0]} {
			f.is(errOf(f.SignInWithCode(ctx, in.Pending, code, "a")), identity.ErrSignIn)
		}
		next := f.code(secret, totpStep)
		f.equal(f.session(f.SignInWithCode(ctx, in.Pending, " "+next[:3]+" "+next[3:], "a")).User, "first")
		f.is(errOf(f.PendingSignIn(ctx, in.Pending)), identity.ErrSignIn)

		f.clock.Advance(time.Hour)
		for _, code := range []string{f.code(secret, -totpStep), strings.ToUpper(recovery[0])} {
			pending := []string{f.signIn("first").Pending, f.signIn("first").Pending, f.signIn("first").Pending}
			f.equal(winners(3, func(i int) error { return errOf(f.SignInWithCode(ctx, pending[i], code, "a")) }), 1)
		}
		pending := f.signIn("first").Pending
		f.equal(winners(8, func(i int) error { return errOf(f.SignInWithCode(ctx, pending, recovery[1+i], "a")) }), 1)
		f.equal(f.factors("first").RecoveryCodesLeft, 8)

		fresh, err := f.NewRecoveryCodes(ctx, "first")
		f.is(err, nil)
		pending = f.signIn("first").Pending
		f.is(errOf(f.SignInWithCode(ctx, pending, recovery[9], "a")), identity.ErrSignIn)
		f.session(f.SignInWithCode(ctx, pending, fresh[0], "a"))
		f.equal(f.actions("first", 3), []string{"second_step_asked:password", "sign_in_failed:code", "signed_in:recovery_code"})
	})
}

func TestGuessingCodesIsThrottledWhateverThePassword(t *testing.T) {
	each(t, func(f *fixture) {
		ctx := f.Context()
		_, recovery := f.addTOTP("first")
		login := func(code string) error {
			_, _, err := f.Login(ctx, identity.Attempt{Name: "first", Password: password, Code: code, Address: "b"})
			return err
		}
		f.is(login(""), identity.ErrSignIn)
		f.is(login(recovery[0]), nil)
		f.is(login(recovery[0]), identity.ErrSignIn)

		pending := f.signIn("first").Pending
		f.equal(winners(30, func(i int) error {
			if err := errOf(f.SignInWithCode(ctx, pending, wrongCode, fmt.Sprint(i))); !errors.Is(err, identity.ErrSignIn) {
				return err
			}
			return nil
		}), 9)
		f.equal(throttled(errOf(f.SignInWithCode(ctx, f.signIn("first").Pending, recovery[1], "a"))), true)
		f.is(login(recovery[1]), identity.ErrSignIn)
		f.clock.Advance(15 * time.Minute)
		f.is(login(recovery[1]), nil)
	})
}

func TestWhatEndsAPendingSignIn(t *testing.T) {
	for name, end := range map[string]func(*fixture){
		"time":     func(f *fixture) { f.clock.Advance(5 * time.Minute) },
		"disable":  func(f *fixture) { f.administer(f.Disable, "first"); f.administer(f.Enable, "first") },
		"reset":    func(f *fixture) { f.administer(f.resetPassword, "first") },
		"offboard": func(f *fixture) { f.administer(f.Offboard, "first") },
		"password": func(f *fixture) {
			f.is(f.ChangePassword(f.Context(), identity.Attempt{Name: "first", Password: password}, newPassword, ""), nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(f *fixture) {
				_, recovery := f.addTOTP("first")
				pending := f.signIn("first").Pending
				end(f)
				f.is(errOf(f.PendingSignIn(f.Context(), pending)), identity.ErrSignIn)
				f.is(errOf(f.SignInWithCode(f.Context(), pending, recovery[0], "a")), identity.ErrSignIn)
			})
		})
	}
}

func TestChangePasswordEndsOtherSignIns(t *testing.T) {
	each(t, func(f *fixture) {
		ctx := f.Context()
		kept, other := f.signIn("first"), f.signIn("first")
		id := f.session(kept, nil).ID
		change := func(current, next string) error {
			return f.ChangePassword(ctx, identity.Attempt{Name: "first", Password: current, Address: "a"}, next, id)
		}
		f.refused(change(password, "short"), "characters")
		f.is(change("", newPassword), identity.ErrSignIn)
		f.is(change(password, newPassword), nil)
		f.session(kept, nil)
		f.is(errOf(f.Authenticate(ctx, identity.DigestOf(other.Session))), identity.ErrUnauthenticated)
		f.is(f.login("first", newPassword, "a"), nil)
		for range 5 {
			f.is(change(password, newPassword), identity.ErrSignIn)
		}
		f.equal(throttled(change(newPassword, password)), true)
	})
}

func TestAFloodAddsFewRowsAndSweepDropsThem(t *testing.T) {
	each(t, func(f *fixture) {
		ctx := f.Context()
		f.session(f.signIn("second"), nil)
		person := identity.External{Issuer: "https://id.example", Subject: "1", Name: "third"}
		f.session(f.SignInExternally(ctx, person))
		f.addTOTP("third")
		in, err := f.SignInExternally(ctx, person)
		f.is(err, nil)
		before := f.rows("audit")
		for range 120 {
			f.is(errOf(f.SignInWithCode(ctx, in.Pending, "", "a")), identity.ErrSignIn)
		}
		f.equal(f.rows("audit")-before, 101)
		f.equal(f.actions("third", 1), []string{"sign_in_failures_muted:code"})
		for range 198 {
			f.is(errOf(f.SignInExternally(ctx, person)), nil)
		}
		f.equal(throttled(errOf(f.SignInExternally(ctx, person))), true)
		f.equal(f.rows("sign_in_tickets"), 10)

		f.is(f.Sweep(ctx), nil)
		f.equal(f.rows("sign_in_tickets")+f.rows("credentials"), 12)
		f.clock.Advance(12 * time.Hour)
		f.is(f.Sweep(ctx), nil)
		f.equal(f.rows("sign_in_tickets")+f.rows("credentials")+f.rows("bearers"), 0)
	})
}
