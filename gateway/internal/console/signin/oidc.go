package signin

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

const (
	// oidcMaxAge leaves a person most of the time in which a sign-in is recent.
	// It is not 0, as Entra ID has been seen to end its tokens after max_age too.
	oidcMaxAge = 5 * time.Minute

	// oidcSlack allows for the provider's own pages, and for its clock.
	oidcSlack = 5 * time.Minute
)

// unconfirmedPage ends what would be a loop, with a provider that ignores max_age.
type unconfirmedPage struct{ Provider, Next string }

func (unconfirmedPage) Template() string { return "unconfirmed.html" }

// needsRecentSignIn includes the way to consent, where a silent sign-on would
// only lead back to the sign-in page.
func needsRecentSignIn(v *page.Visit) bool {
	return v.Request.Form.Get("again") != "" || strings.HasPrefix(v.NextPath(), "/oauth/authorize?")
}

func oidcCallbackURL(v *page.Visit) string { return v.BaseURL() + "/signin/oidc/callback" }

func (p Pages) beginOIDC(v *page.Visit) error {
	var to, state string
	var err error
	if needsRecentSignIn(v) {
		to, state, err = p.OIDC.BeginRecent(v.Ctx, oidcCallbackURL(v), oidcMaxAge)
	} else {
		to, state, err = p.OIDC.Begin(v.Ctx, oidcCallbackURL(v))
	}
	if err != nil {
		return p.oidcFailed(v, err)
	}
	v.SetCookie(oidcStateCookie, state, stepLifetime)
	v.SetCookie(oidcReturnCookie, v.NextPath(), stepLifetime)
	v.SetCookie(oidcAgainCookie, v.Request.Form.Get("again"), stepLifetime)
	return v.Redirect(to)
}

func (p Pages) finishOIDC(v *page.Visit) error {
	v.Request.Form.Set("next", v.TakeCookie(oidcReturnCookie))
	v.Request.Form.Set("again", v.TakeCookie(oidcAgainCookie))
	person, err := p.OIDC.Finish(v.Ctx, oidcCallbackURL(v), v.TakeCookie(oidcStateCookie), v.Request.URL.Query())
	if err != nil {
		return p.oidcFailed(v, err)
	}
	person.Address = v.ClientAddress()
	in, err := p.Identity.SignInExternally(v.Ctx, person)
	if err != nil {
		return v.RenderAgain(RewordFailure(v, err, "This account can't sign in here. Ask an administrator."), p.newSignInPage(v))
	}
	// A second step of the gateway's own is recent proof by itself.
	if needsRecentSignIn(v) && in.Pending == "" && v.Store.Now().Sub(person.AuthenticatedAt) > oidcMaxAge+oidcSlack {
		v.Log.Warn("the OpenID Connect provider answered max_age with no recent auth_time: have it send one, or set GATEHOUSE_OIDC_TRUST_SILENT_SIGN_ON")
		return p.continueSignIn(v, in, page.WithNext("/signin/oidc/unconfirmed", v.NextPath()))
	}
	return p.continueSignIn(v, in, v.NextPath())
}

func (p Pages) showUnconfirmed(v *page.Visit) error {
	return v.Render(http.StatusOK, unconfirmedPage{Provider: p.OIDC.Name(), Next: v.NextPath()})
}

func (p Pages) oidcFailed(v *page.Visit, err error) error {
	if _, refused := errors.AsType[*identity.RefusedError](err); !refused {
		v.Log.Error("team sign-in failed", "error", err)
		return page.NewError(http.StatusBadGateway, p.OIDC.Name()+" could not be reached, or its answer was not understood. The gateway's log has the cause.")
	}
	return v.RenderAgain(err, p.newSignInPage(v))
}
