package security

import (
	"bytes"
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

func newTOTPPage(setUp identity.TOTPSetUp, err error) (*totpPage, error) {
	if err != nil {
		return nil, err
	}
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

func (p Pages) showTOTP(v *page.Visit) error {
	data, err := newTOTPPage(p.Identity.BeginTOTP(v.User()))
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, data)
}

func (p Pages) confirmTOTP(v *page.Visit) error {
	data, err := newTOTPPage(p.Identity.ResumeTOTP(v.User(), v.Field("state")))
	if err != nil {
		return err
	}
	codes, err := p.Identity.ConfirmTOTP(v.Ctx, v.User(), v.Field("state"), v.Field("code"))
	if err != nil {
		return v.RenderAgain(err, data)
	}
	return afterFactorAdded(v, "The authenticator app is set up.", codes)
}

func (p Pages) removeTOTP(v *page.Visit) error {
	return backToOverview(v, "The authenticator app is removed.", p.Identity.RemoveTOTP(v.Ctx, v.User()))
}
