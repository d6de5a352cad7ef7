package signin

import (
	"errors"
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

func oidcCallbackURL(v *page.Visit) string { return v.BaseURL() + "/signin/oidc/callback" }

func (p Pages) beginOIDC(v *page.Visit) error {
	to, state, err := p.OIDC.Begin(v.Ctx, oidcCallbackURL(v))
	if err != nil {
		return p.oidcFailed(v, err)
	}
	v.SetCookie(oidcStateCookie, state, stepLifetime)
	v.SetCookie(oidcReturnCookie, v.NextPath(), stepLifetime)
	return v.Redirect(to)
}

func (p Pages) finishOIDC(v *page.Visit) error {
	v.Request.Form.Set("next", v.TakeCookie(oidcReturnCookie))
	person, err := p.OIDC.Finish(v.Ctx, oidcCallbackURL(v), v.TakeCookie(oidcStateCookie), v.Request.URL.Query())
	if err != nil {
		return p.oidcFailed(v, err)
	}
	person.Address = v.ClientAddress()
	in, err := p.Identity.SignInExternally(v.Ctx, person)
	if err != nil {
		return v.RenderAgain(RewordFailure(v, err, "This account can't sign in here. Ask an administrator."), p.newSignInPage(v))
	}
	return p.continueSignIn(v, in, v.NextPath())
}

func (p Pages) oidcFailed(v *page.Visit, err error) error {
	if _, refused := errors.AsType[*identity.RefusedError](err); !refused {
		v.Log.Error("team sign-in failed", "error", err)
		return page.NewError(http.StatusBadGateway, p.OIDC.Name()+" could not be reached, or its answer was not understood. The gateway's log has the cause.")
	}
	return v.RenderAgain(err, p.newSignInPage(v))
}
