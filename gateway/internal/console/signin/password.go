package signin

import (
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

type signInPage struct {
	page.FormError
	Next, Username string

	// Again is set for someone whose sign-in is too old for what they want to do.
	Again bool

	// NoAdmin is set until the first administrator exists.
	NoAdmin bool

	// OIDCProvider names the OpenID Connect provider, if there is one.
	OIDCProvider string
}

func (signInPage) Template() string { return "signin.html" }

func (p Pages) newSignInPage(v *page.Visit) *signInPage {
	data := &signInPage{Next: v.NextPath(), Username: v.Field("username"), Again: v.Request.Form.Get("again") != ""}
	if p.OIDC != nil {
		data.OIDCProvider = p.OIDC.Name()
	}
	// The form is of use without the hint, also while the store is down.
	hasAdmin, err := p.Identity.HasAdmin(v.Ctx, v.Store)
	data.NoAdmin = err == nil && !hasAdmin
	return data
}

func (p Pages) showSignIn(v *page.Visit) error { return v.Render(http.StatusOK, p.newSignInPage(v)) }

func (p Pages) signInWithPassword(v *page.Visit) error {
	in, err := p.Identity.SignInWithPassword(v.Ctx, identity.Attempt{Name: v.Field("username"), Password: v.Field("password"), Address: v.ClientAddress()})
	if err != nil {
		return v.RenderAgain(RewordFailure(v, err, "The user name or password is wrong."), p.newSignInPage(v))
	}
	return p.continueSignIn(v, in, v.NextPath())
}
