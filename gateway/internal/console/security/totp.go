package security

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"html/template"
	"image/png"
	"net/http"

	"github.com/pquerna/otp"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

type totpPage struct {
	page.FormError
	identity.TOTPSetUp
	QR template.URL
}

func (totpPage) Template() string { return "totp.html" }

func newTOTPPage(setUp identity.TOTPSetUp) (*totpPage, error) {
	key, err := otp.NewKeyFromURL(setUp.URL)
	if err != nil {
		return nil, err
	}
	image, err := key.Image(360, 360)
	if err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	err = png.Encode(&encoded, image)
	return &totpPage{TOTPSetUp: setUp, QR: template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(encoded.Bytes()))}, err
}

// showTOTP keeps the sealed key in the address, so that a reload, or a new sign-in,
// doesn't replace one that was scanned.
func (p Pages) showTOTP(v *page.Visit) error {
	factors, err := p.Identity.Factors(v.Ctx, v.User())
	if err != nil {
		return err
	}
	if factors.TOTP {
		return v.RedirectWithNotice("/security", "The authenticator app is set up.")
	}
	state := cmp.Or(v.Field("state"), v.Request.URL.Query().Get("state"))
	if state == "" {
		setUp, err := p.Identity.BeginTOTP(v.User())
		if err != nil {
			return err
		}
		return v.Redirect("/security/totp?state=" + setUp.State)
	}
	return p.withTOTPPage(v, state, func(data *totpPage) error { return v.Render(http.StatusOK, data) })
}

func (p Pages) withTOTPPage(v *page.Visit, state string, next func(*totpPage) error) error {
	setUp, err := p.Identity.ResumeTOTP(v.User(), state)
	if err != nil {
		return v.RedirectWithWarning("/security/totp", "That key has expired, so nothing was turned on. Remove it from your app, and scan this one.")
	}
	data, err := newTOTPPage(setUp)
	if err != nil {
		return err
	}
	return next(data)
}

func (p Pages) confirmTOTP(v *page.Visit) error {
	return p.withTOTPPage(v, v.Field("state"), func(data *totpPage) error {
		codes, err := p.Identity.ConfirmTOTP(v.Ctx, v.User(), data.State, v.Field("code"))
		if err != nil {
			return v.RenderAgain(err, data)
		}
		return afterFactorAdded(v, "The authenticator app is set up.", codes)
	})
}

func (p Pages) askToRemoveTOTP(v *page.Visit) error {
	factors, err := p.Identity.Factors(v.Ctx, v.User())
	if err != nil {
		return err
	}
	if !factors.TOTP {
		return v.Redirect("/security")
	}
	consequence := "Its codes and your recovery codes stop working, and you sign in without a second step."
	if len(factors.Passkeys) > 0 {
		consequence = "Its codes stop working. Your second step is then a passkey or a recovery code."
	}
	return page.Confirmation{Question: "Turn off the authenticator app?", Consequence: consequence, Button: "Turn off", Cancel: "/security"}.Show(v)
}

func (p Pages) removeTOTP(v *page.Visit) error {
	return backToOverview(v, "The authenticator app is removed.", p.Identity.RemoveTOTP(v.Ctx, v.User()))
}
