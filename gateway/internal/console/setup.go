package console

import "net/http"

type setUpPage struct {
	formError
	Token, Username string

	// First is the link that creates the first administrator.
	First bool
}

func (v *visit) setUpPage() (*setUpPage, error) {
	token := v.r.Form.Get("token")
	user, err := v.Identity.SetUpLinkUser(v.ctx, token)
	page := &setUpPage{Token: token, Username: user, First: user == ""}
	if page.First {
		page.Username = v.field("username")
	}
	return page, err
}

func showSetUp(v *visit) error {
	page, err := v.setUpPage()
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "setup", page)
}

func finishSetUp(v *visit) error {
	page, err := v.setUpPage()
	if err != nil {
		return err
	}
	if err := v.checkRepeated(); err != nil {
		return v.again(err, "setup", page)
	}
	in, err := v.Identity.UseSetUpLink(v.ctx, page.Token, page.Username, v.field("password"), v.address())
	if err != nil {
		return v.again(err, "setup", page)
	}
	return v.proceed(in, "/")
}

func (v *visit) checkRepeated() error {
	if v.field("password") != v.field("password_again") {
		return problem(http.StatusBadRequest, "The two passwords differ.")
	}
	return nil
}
