package security

import (
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/console/signin"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

type passwordPage struct {
	page.FormError
	HasPassword bool
}

func (passwordPage) Template() string { return "password.html" }

func (p Pages) loadPasswordPage(v *page.Visit) (*passwordPage, error) {
	factors, err := p.Identity.Factors(v.Ctx, v.User())
	if factors.External && !factors.Password {
		return nil, page.NewError(http.StatusForbidden, "You sign in through your team's identity provider, so you can't have a password here.")
	}
	return &passwordPage{HasPassword: factors.Password}, err
}

func (p Pages) showPassword(v *page.Visit) error {
	data, err := p.loadPasswordPage(v)
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, data)
}

func (p Pages) changePassword(v *page.Visit) error {
	data, err := p.loadPasswordPage(v)
	if err != nil {
		return err
	}
	if err = signin.CheckRepeatedPassword(v); err == nil {
		current := identity.Attempt{Name: v.User(), Password: v.Field("current"), Address: v.ClientAddress()}
		err = p.Identity.ChangePassword(v.Ctx, current, v.Field("password"), v.Principal.Credential.ID)
	}
	if err != nil {
		return v.RenderAgain(signin.RewordFailure(v, err, "The current password is wrong."), data)
	}
	return backToOverview(v, "Your password is changed, and your other sign-ins have ended.", nil)
}
