package admin

import (
	"net/http"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
)

type offboardPage struct {
	page.FormError
	account
}

func (offboardPage) Template() string { return "offboard.html" }

func (p Pages) showOffboard(v *page.Visit) error {
	a, err := p.accountInPath(v)
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, &offboardPage{account: a})
}

func (p Pages) offboard(v *page.Visit) error {
	a, err := p.accountInPath(v)
	if err != nil {
		return err
	}
	if strings.TrimSpace(v.Field("confirm")) != a.Name {
		return v.RenderAgain(page.NewError(http.StatusBadRequest, "To confirm, type the user name as it is shown."), &offboardPage{account: a})
	}
	return p.changeState("offboard", "is offboarded.")(v)
}
