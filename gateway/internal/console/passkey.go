package console

import (
	"net/http"

	"github.com/gatehouse/gatehouse/oauth/identity"
)

// A passkey takes two requests: static/passkey.js fetches the options from the
// form's action plus /options, and then sends the form with the answer in it.

func (v *visit) sendOptions(ceremony identity.Ceremony, err error) error {
	if err != nil {
		return err
	}
	v.setCookie(ceremonyCookie, ceremony.State, stepLifetime)
	v.w.Header().Set("Content-Type", "application/json")
	_, err = v.w.Write(ceremony.Options)
	return err
}

func (v *visit) isSecondStep() bool { return v.field("step") == "second" }

func beginPasskeySignIn(v *visit) error {
	pending := ""
	if v.isSecondStep() {
		if pending = v.cookie(pendingCookie); pending == "" {
			return problem(http.StatusUnauthorized, "That sign-in has expired. Start again.")
		}
	}
	return v.sendOptions(v.Identity.BeginPasskeySignIn(v.ctx, v.base(), pending))
}

func signInWithPasskey(v *visit) error {
	in, err := v.Identity.FinishPasskeySignIn(v.ctx, v.base(), v.takeCookie(ceremonyCookie), []byte(v.field("response")), v.address())
	switch {
	case err == nil:
		return v.proceed(in, v.next())
	case v.isSecondStep():
		return v.secondStep(v.reword(err, "That passkey was not accepted."))
	default:
		return v.again(v.reword(err, "That passkey was not accepted. It works without a password only if you allowed that in Security."), "signin", v.signInPage())
	}
}

type passkeyPage struct {
	formError
	Label string
}

func showPasskey(v *visit) error { return v.render(http.StatusOK, "passkey", &passkeyPage{}) }

func beginPasskey(v *visit) error {
	return v.sendOptions(v.Identity.BeginPasskey(v.ctx, v.base(), v.user()))
}

func addPasskey(v *visit) error {
	page := &passkeyPage{Label: v.field("label")}
	codes, err := v.Identity.FinishPasskey(v.ctx, v.base(), v.user(), v.takeCookie(ceremonyCookie), page.Label, []byte(v.field("response")))
	if err != nil {
		return v.again(err, "passkey", page)
	}
	return v.factorAdded("The passkey is added.", codes)
}

func removePasskey(v *visit) error {
	return v.secured("The passkey is removed.", v.Identity.RemovePasskey(v.ctx, v.user(), v.field("id")))
}

func allowPasskeyAlone(v *visit) error {
	allow, notice := v.field("allow") == "yes", "A passkey now needs your password too."
	if allow {
		notice = "A passkey now signs you in by itself."
	}
	return v.secured(notice, v.Identity.AllowPasskeyAlone(v.ctx, v.user(), allow))
}
