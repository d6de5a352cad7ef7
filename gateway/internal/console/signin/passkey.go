package signin

import (
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

// A passkey takes two requests: static/passkey.js fetches the options from the
// form's action plus /options, and then sends the form with the answer in it.

// SendPasskeyOptions answers the first request, and keeps its state in a cookie.
func SendPasskeyOptions(v *page.Visit, ceremony identity.Ceremony) error {
	v.SetCookie(passkeyCookie, ceremony.State, stepLifetime)
	v.Response.Header().Set("Content-Type", "application/json")
	_, err := v.Response.Write(ceremony.Options)
	return err
}

// TakePasskeyState returns that state, for the second request.
func TakePasskeyState(v *page.Visit) string { return v.TakeCookie(passkeyCookie) }

func isSecondStep(v *page.Visit) bool { return v.Field("step") == "second" }

func (p Pages) beginPasskeySignIn(v *page.Visit) error {
	pending := ""
	if isSecondStep(v) {
		pending = v.Cookie(pendingCookie)
		if pending == "" {
			return page.NewError(http.StatusUnauthorized, "That sign-in has expired. Start again.")
		}
	}
	ceremony, err := p.Identity.BeginPasskeySignIn(v.Ctx, v.BaseURL(), pending)
	if err != nil {
		return err
	}
	return SendPasskeyOptions(v, ceremony)
}

func (p Pages) signInWithPasskey(v *page.Visit) error {
	in, err := p.Identity.FinishPasskeySignIn(v.Ctx, v.BaseURL(), TakePasskeyState(v), []byte(v.Field("response")), v.ClientAddress())
	switch {
	case err == nil:
		return p.continueSignIn(v, in, v.NextPath())
	case isSecondStep(v):
		return p.renderSecondStep(v, RewordFailure(v, err, "That passkey was not accepted."))
	default:
		return v.RenderAgain(RewordFailure(v, err, "That passkey was not accepted. It works without a password only if you allowed that in Security."), p.newSignInPage(v))
	}
}
