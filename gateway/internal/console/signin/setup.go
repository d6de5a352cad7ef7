package signin

import (
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
)

type setUpPage struct {
	page.FormError
	Token, Username string

	// First is the link that creates the first administrator.
	First bool
}

func (setUpPage) Template() string { return "setup.html" }

func (p Pages) loadSetUpPage(v *page.Visit) (*setUpPage, error) {
	token := v.Request.Form.Get("token")
	user, err := p.Identity.SetUpLinkUser(v.Ctx, token)
	data := &setUpPage{Token: token, Username: user, First: user == ""}
	if data.First {
		data.Username = v.Field("username")
	}
	return data, err
}

func (p Pages) showSetUp(v *page.Visit) error {
	data, err := p.loadSetUpPage(v)
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, data)
}

func (p Pages) finishSetUp(v *page.Visit) error {
	data, err := p.loadSetUpPage(v)
	if err != nil {
		return err
	}
	if err := CheckRepeatedPassword(v); err != nil {
		return v.RenderAgain(err, data)
	}
	in, err := p.Identity.UseSetUpLink(v.Ctx, data.Token, data.Username, v.Field("password"), v.ClientAddress())
	if err != nil {
		return v.RenderAgain(err, data)
	}
	return p.continueSignIn(v, in, "/")
}

// CheckRepeatedPassword compares the two fields of the partial "new password".
func CheckRepeatedPassword(v *page.Visit) error {
	if v.Field("password") != v.Field("password_again") {
		return page.NewError(http.StatusBadRequest, "The two passwords differ.")
	}
	return nil
}
