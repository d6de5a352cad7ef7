package signin

import (
	"errors"
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

type secondStepPage struct {
	page.FormError
	Next          string
	TOTP, Passkey bool
}

func (secondStepPage) Template() string { return "second_step.html" }

// renderSecondStep shows its page, with the failure of an attempt if there was one.
func (p Pages) renderSecondStep(v *page.Visit, failure error) error {
	in, err := p.Identity.PendingSignIn(v.Ctx, v.Cookie(pendingCookie))
	if errors.Is(err, identity.ErrSignIn) {
		return leaveSecondStep(v)
	}
	if err != nil {
		return err
	}
	data := &secondStepPage{Next: v.NextPath(), TOTP: in.TOTP, Passkey: in.Passkey}
	if failure != nil {
		return v.RenderAgain(failure, data)
	}
	return v.Render(http.StatusOK, data)
}

// leaveSecondStep is for a sign-in that has expired, or that is finished and was come back to.
func leaveSecondStep(v *page.Visit) error {
	if v.Request.Method == http.MethodGet {
		if signedIn, _ := v.Identify(); signedIn {
			return v.Redirect(v.NextPath())
		}
	}
	return v.RedirectWithWarning(page.WithNext("/signin", v.NextPath()), "That sign-in has expired. Start again.")
}

func (p Pages) showSecondStep(v *page.Visit) error { return p.renderSecondStep(v, nil) }

func (p Pages) signInWithCode(v *page.Visit) error {
	in, err := p.Identity.SignInWithCode(v.Ctx, v.Cookie(pendingCookie), v.Field("code"), v.ClientAddress())
	if err != nil {
		return p.renderSecondStep(v, RewordFailure(v, err, "That code is wrong, or has been used."))
	}
	return p.continueSignIn(v, in, v.NextPath())
}
