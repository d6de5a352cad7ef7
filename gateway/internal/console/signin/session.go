package signin

import (
	"errors"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

// continueSignIn goes on to the second step, or starts the session. That ends the
// browser's earlier one, which nobody could sign out of any more.
func (p Pages) continueSignIn(v *page.Visit, in identity.SignIn, next string) error {
	if in.Pending != "" {
		v.SetCookie(pendingCookie, in.Pending, stepLifetime)
		return v.Redirect(page.WithNext("/signin/code", next))
	}
	if err := p.Identity.EndReplacedSession(v.Ctx, v.Session()); err != nil {
		return err
	}
	v.TakeCookie(pendingCookie)
	v.SetCookie(page.SessionCookie, in.Session, page.UntilClosed)
	return v.Redirect(next)
}

// RewordFailure replaces the one message of all failed sign-ins, at a step
// where a more exact one tells a stranger nothing.
func RewordFailure(v *page.Visit, err error, text string) error {
	if !errors.Is(err, identity.ErrSignIn) {
		return err
	}
	status, _ := v.Explain(err)
	return page.NewError(status, text)
}

func confirmSignOut(v *page.Visit) error {
	return page.Confirmation{Question: "Sign out?", Consequence: "Your tokens and connected apps keep working.", Button: "Sign out", Cancel: "/"}.Show(v)
}

// signOut must work from an old tab, over the rate limit, and while the person is disabled.
func (p Pages) signOut(v *page.Visit) error {
	if err := p.Identity.SignOut(v.Ctx, identity.BrowserSession, v.Session()); err != nil {
		return err
	}
	v.TakeCookie(page.SessionCookie)
	return v.RedirectWithNotice(page.WithNext("/signin", v.NextPath()), "You are signed out.")
}
