package security

import (
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/console/signin"
)

type passkeyPage struct {
	page.FormError
	Label string
}

func (passkeyPage) Template() string { return "passkey.html" }

func showPasskey(v *page.Visit) error {
	return v.Render(http.StatusOK, &passkeyPage{Label: v.Field("label")})
}

func (p Pages) beginPasskey(v *page.Visit) error {
	ceremony, err := p.Identity.BeginPasskey(v.Ctx, v.BaseURL(), v.User())
	if err != nil {
		return err
	}
	return signin.SendPasskeyOptions(v, ceremony)
}

func (p Pages) addPasskey(v *page.Visit) error {
	data := &passkeyPage{Label: v.Field("label")}
	codes, err := p.Identity.FinishPasskey(v.Ctx, v.BaseURL(), v.User(), signin.TakePasskeyState(v), data.Label, []byte(v.Field("response")))
	if err != nil {
		return v.RenderAgain(err, data)
	}
	return afterFactorAdded(v, "The passkey is added.", codes)
}

func (p Pages) removePasskey(v *page.Visit) error {
	return backToOverview(v, "The passkey is removed.", p.Identity.RemovePasskey(v.Ctx, v.User(), v.Field("id")))
}

func (p Pages) allowPasskeyAlone(v *page.Visit) error {
	allow, notice := v.Field("allow") == "yes", "A passkey now needs your password too."
	if allow {
		notice = "A passkey now signs you in by itself."
	}
	return backToOverview(v, notice, p.Identity.AllowPasskeyAlone(v.Ctx, v.User(), allow))
}
