package signin

import (
	"errors"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// continueSignIn goes on to the second step, or starts the session.
func continueSignIn(v *page.Visit, in identity.SignIn, next string) error {
	if in.Pending != "" {
		v.SetCookie(pendingCookie, in.Pending, stepLifetime)
		return v.Redirect(page.WithNext("/signin/code", next))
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

func (p Pages) signOut(v *page.Visit) error {
	if err := v.WriteStore(func(tx *store.Tx) error { return p.Identity.Revoke(v.Ctx, tx, v.User(), v.Principal.Credential.ID) }); err != nil {
		return err
	}
	v.DeleteCookie(page.SessionCookie)
	return v.RedirectWithNotice(page.WithNext("/signin", v.NextPath()), "You are signed out.")
}
