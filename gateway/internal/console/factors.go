package console

import (
	"bytes"
	"encoding/base64"
	"html/template"
	"image/png"
	"net/http"

	"github.com/pquerna/otp"

	"github.com/gatehouse/gatehouse/oauth/identity"
)

// secured ends a change that was made from the Security page.
func (v *visit) secured(notice string, err error) error {
	if err != nil {
		return err
	}
	return v.done("/security", notice)
}

type passwordPage struct {
	formError
	HasPassword bool
}

func (v *visit) passwordPage() (*passwordPage, error) {
	factors, err := v.Identity.Factors(v.ctx, v.user())
	return &passwordPage{HasPassword: factors.Password}, err
}

func showPassword(v *visit) error {
	page, err := v.passwordPage()
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "password", page)
}

func changePassword(v *visit) error {
	page, err := v.passwordPage()
	if err != nil {
		return err
	}
	if err = v.checkRepeated(); err == nil {
		current := identity.Attempt{Name: v.user(), Password: v.field("current"), Address: v.address()}
		err = v.Identity.ChangePassword(v.ctx, current, v.field("password"), v.who.Credential.ID)
	}
	if err != nil {
		return v.again(v.reword(err, "The current password is wrong."), "password", page)
	}
	return v.secured("Your password is changed, and your other sign-ins have ended.", nil)
}

type totpPage struct {
	formError
	identity.TOTPSetUp
	QR template.URL
}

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

func showTOTP(v *visit) error {
	page, err := newTOTPPage(v.Identity.BeginTOTP(v.user()))
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "totp", page)
}

func confirmTOTP(v *visit) error {
	page, err := newTOTPPage(v.Identity.ResumeTOTP(v.user(), v.field("state")))
	if err != nil {
		return err
	}
	codes, err := v.Identity.ConfirmTOTP(v.ctx, v.user(), v.field("state"), v.field("code"))
	if err != nil {
		return v.again(err, "totp", page)
	}
	return v.factorAdded("The authenticator app is set up.", codes)
}

func removeTOTP(v *visit) error {
	return v.secured("The authenticator app is removed.", v.Identity.RemoveTOTP(v.ctx, v.user()))
}

type recoveryPage struct {
	Done  string
	Codes []string
}

// factorAdded shows the recovery codes that come with a first second factor.
func (v *visit) factorAdded(notice string, codes []string) error {
	if len(codes) == 0 {
		return v.secured(notice, nil)
	}
	return v.render(http.StatusOK, "recovery", recoveryPage{Done: notice, Codes: codes})
}

func renewRecoveryCodes(v *visit) error {
	codes, err := v.Identity.NewRecoveryCodes(v.ctx, v.user())
	if err != nil {
		return err
	}
	return v.factorAdded("Your old recovery codes no longer work.", codes)
}
