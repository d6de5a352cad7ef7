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
	Choices rights.GroupChoices
}

func (newUserPage) Template() string { return "new_user.html" }

// Basis implements page.Editor.
func (newUserPage) Basis() string { return "" }

type setUpLinkPage struct{ Name, Link string }

func (setUpLinkPage) Template() string { return "setup_link.html" }

func readNewUser(v *page.Visit) (*newUserPage, error) {
	choices, err := groupChoices(v, tickedGroups(v))
	return &newUserPage{Name: strings.TrimSpace(v.Field("name")), Choices: choices}, err
}

func showNewUser(v *page.Visit) error {
	data, err := readNewUser(v)
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, data)
}

func (p Pages) addUser(v *page.Visit) error {
	data, err := readNewUser(v)
	if err != nil {
		return err
	}
	if data.Name == "" {
		return v.RenderAgain(page.NewError(http.StatusBadRequest, "Give the user a name."), data)
	}
	added, link, err := callAccounts[account](v, p.Dispatcher, "add", accountArguments{data.Name, tickedGroups(v)})
	if err != nil {
		return v.RenderAgain(err, data)
	}
	return v.RenderResult(setUpLinkPage{added.Name, link})
}
