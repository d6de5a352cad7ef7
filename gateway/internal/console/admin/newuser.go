package admin

import (
	"net/http"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/console/rights"
)

type newUserPage struct {
	page.FormError
	Name    string
	Choices []rights.GroupChoice
}

func (newUserPage) Template() string { return "new_user.html" }

type setUpLinkPage struct{ Name, Link string }

func (setUpLinkPage) Template() string { return "setup_link.html" }

func showNewUser(v *page.Visit) error {
	choices, err := groupChoices(v, nil)
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, &newUserPage{Choices: choices})
}

func (p Pages) addUser(v *page.Visit) error {
	name := strings.TrimSpace(v.Field("name"))
	choices, err := groupChoices(v, tickedGroups(v))
	if err != nil {
		return err
	}
	data := &newUserPage{Name: name, Choices: choices}
	if name == "" {
		return v.RenderAgain(page.NewError(http.StatusBadRequest, "Give the user a name."), data)
	}
	added, link, err := callAccounts[account](v, p.Dispatcher, "add", accountArguments{name, tickedGroups(v)})
	if err != nil {
		return v.RenderAgain(err, data)
	}
	return v.Render(http.StatusOK, setUpLinkPage{added.Name, link})
}
