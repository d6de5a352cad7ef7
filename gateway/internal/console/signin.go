package console

import (
	"errors"
	"net/http"
	"time"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

type signInPage struct {
	formError
	Next, Username string

	// Team names the OpenID Connect provider, if there is one.
	Team string
}

func (v *visit) signInPage() *signInPage {
	page := &signInPage{Next: v.next(), Username: v.field("username")}
	if v.OIDC != nil {
		page.Team = v.OIDC.Name()
	}
	return page
}

func showSignIn(v *visit) error { return v.render(http.StatusOK, "signin", v.signInPage()) }

func signInWithPassword(v *visit) error {
	in, err := v.Identity.SignInWithPassword(v.ctx, identity.Attempt{Name: v.field("username"), Password: v.field("password"), Address: v.address()})
	if err != nil {
		return v.again(v.reword(err, "The user name or password is wrong."), "signin", v.signInPage())
	}
	return v.proceed(in, v.next())
}

// proceed goes on to the second step, or starts the session.
func (v *visit) proceed(in identity.SignIn, next string) error {
	if in.Pending != "" {
		v.setCookie(pendingCookie, in.Pending, stepLifetime)
		return v.redirect(withNext("/signin/code", next))
	}
	v.takeCookie(pendingCookie)
	v.setCookie(sessionCookie, in.Session, untilClosed)
	return v.redirect(next)
}

type secondStepPage struct {
	formError
	Next          string
	TOTP, Passkey bool
}

// secondStep shows its page, with the failure of an attempt if there was one.
func (v *visit) secondStep(failure error) error {
	in, err := v.Identity.PendingSignIn(v.ctx, v.cookie(pendingCookie))
	if errors.Is(err, identity.ErrSignIn) {
		return v.done(withNext("/signin", v.next()), "That sign-in has expired. Start again.")
	}
	if err != nil {
		return err
	}
	page := &secondStepPage{Next: v.next(), TOTP: in.TOTP, Passkey: in.Passkey}
	if failure != nil {
		return v.again(failure, "code", page)
	}
	return v.render(http.StatusOK, "code", page)
}

func showSecondStep(v *visit) error { return v.secondStep(nil) }

func signInWithCode(v *visit) error {
	in, err := v.Identity.SignInWithCode(v.ctx, v.cookie(pendingCookie), v.field("code"), v.address())
	if err != nil {
		return v.secondStep(v.reword(err, "That code is wrong, or has been used."))
	}
	return v.proceed(in, v.next())
}

// reword replaces the one message of all failed sign-ins, at a step where a
// more exact one tells a stranger nothing.
func (v *visit) reword(err error, text string) error {
	if !errors.Is(err, identity.ErrSignIn) {
		return err
	}
	status, _ := v.explain(err)
	return problem(status, text)
}

func signOut(v *visit) error {
	if err := v.write(func(tx *store.Tx) error { return v.Identity.Revoke(v.ctx, tx, v.user(), v.who.Credential.ID) }); err != nil {
		return err
	}
	v.setCookie(sessionCookie, "", -time.Second)
	return v.done(withNext("/signin", v.next()), "You are signed out.")
}

func (v *visit) teamCallback() string { return v.base() + "/signin/oidc/callback" }

func beginTeamSignIn(v *visit) error {
	to, state, err := v.OIDC.Begin(v.ctx, v.teamCallback())
	if err != nil {
		return v.teamSignInFailed(err)
	}
	v.setCookie(teamCookie, state, stepLifetime)
	v.setCookie(returnCookie, v.next(), stepLifetime)
	return v.redirect(to)
}

func finishTeamSignIn(v *visit) error {
	v.r.Form.Set("next", v.takeCookie(returnCookie))
	person, err := v.OIDC.Finish(v.ctx, v.teamCallback(), v.takeCookie(teamCookie), v.r.URL.Query())
	if err != nil {
		return v.teamSignInFailed(err)
	}
	person.Address = v.address()
	in, err := v.Identity.SignInExternally(v.ctx, person)
	if err != nil {
		return v.again(v.reword(err, "This account can't sign in here. Ask an administrator."), "signin", v.signInPage())
	}
	return v.proceed(in, v.next())
}

func (v *visit) teamSignInFailed(err error) error {
	if _, refused := errors.AsType[*identity.RefusedError](err); !refused {
		v.Log.Error("team sign-in failed", "error", err)
		return problem(http.StatusBadGateway, v.OIDC.Name()+" could not be reached, or its answer was not understood. The gateway's log has the cause.")
	}
	return v.again(err, "signin", v.signInPage())
}
