package admin

import (
	"net/http"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/console/rights"
)

type usersPage struct{ Users []account }

func (usersPage) Template() string { return "users.html" }

func (p Pages) showUsers(v *page.Visit) error {
	accounts, _, err := callAccounts[[]account](v, p.Dispatcher, "list", accountArguments{})
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, usersPage{Users: accounts})
}

type userPage struct {
	page.FormError
	account
	Choices rights.GroupChoices

	AttributeRows []attributeRow

	// Overwritten has the attributes that this person's next sign-in sets.
	Overwritten []string
}

func (userPage) Template() string { return "user.html" }

// HeldGroups lets a form say which groups it started from.
func (u userPage) HeldGroups() string { return strings.Join(u.Groups, " ") }

// Basis implements page.Editor.
func (u userPage) Basis() string { return u.HeldGroups() + " " + u.HeldAttributes() }

func (p Pages) loadUserPage(v *page.Visit) (data *userPage, err error) {
	data = &userPage{}
	if data.account, err = p.accountInPath(v); err != nil {
		return nil, err
	}
	factors, err := p.Identity.Factors(v.Ctx, data.Name)
	if err != nil {
		return nil, err
	}
	if factors.External {
		data.Overwritten = p.MappedAttributes
	}
	data.AttributeRows = attributeRows(data.Attributes)
	data.Choices, err = groupChoices(v, data.Groups)
	return data, err
}

// refillUser shows the page with one of its forms as it was sent.
func (p Pages) refillUser(v *page.Visit, read func(*page.Visit, *userPage) error) error {
	data, err := p.loadUserPage(v)
	if err != nil {
		return err
	}
	if err := read(v, data); err != nil {
		return v.RenderAgain(err, data)
	}
	return v.Render(http.StatusOK, data)
}

func (p Pages) showUser(v *page.Visit) error {
	data, err := p.loadUserPage(v)
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, data)
}

func (p Pages) changeState(verb, outcome string) page.Handler {
	return func(v *page.Visit) error {
		data, err := p.loadUserPage(v)
		if err != nil {
			return err
		}
		// On a page left open, Enable must not undo an offboarding that it didn't show.
		if shown := v.Field("state"); shown != "" && shown != string(data.State) {
			return v.RenderAgain(page.NewError(http.StatusConflict, "This account has become "+string(data.State)+" since you opened the page, so nothing was done."), data)
		}
		changed, _, err := callAccounts[account](v, p.Dispatcher, verb, accountArguments{Name: data.Name})
		if err != nil {
			return v.RenderAgain(err, data)
		}
		return afterAccountChanged(v, changed, changed.Name+" "+outcome)
	}
}
