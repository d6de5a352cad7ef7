package console

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/gatehouse/gatehouse/store"
)

func showUsers(v *visit) error {
	accounts, _, err := callAccounts[[]account](v, "list", accountArguments{})
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "manage_users", accounts)
}

type userPage struct {
	formError
	account
	Choices []groupChoice
}

// Held lets a form say which groups it started from.
func (p userPage) Held() string { return strings.Join(p.Groups, " ") }

type linkPage struct{ Name, Link string }

// tickedGroups is never nil, as no groups is a choice too.
func (v *visit) tickedGroups() []string { return append([]string{}, v.r.PostForm["groups"]...) }

func showNewUser(v *visit) error {
	choices, err := v.groupChoices(nil)
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "manage_new_user", &userPage{Choices: choices})
}

func addUser(v *visit) error {
	name := strings.TrimSpace(v.field("name"))
	choices, err := v.groupChoices(v.tickedGroups())
	if err != nil {
		return err
	}
	page := &userPage{account: account{Name: name}, Choices: choices}
	if name == "" {
		return v.again(problem(http.StatusBadRequest, "Give the user a name."), "manage_new_user", page)
	}
	added, link, err := callAccounts[account](v, "add", accountArguments{name, v.tickedGroups()})
	if err != nil {
		return v.again(err, "manage_new_user", page)
	}
	return v.render(http.StatusOK, "manage_link", linkPage{added.Name, link})
}

func (v *visit) userPage() (page *userPage, err error) {
	page = &userPage{}
	if page.account, err = v.namedAccount(); err == nil {
		page.Choices, err = v.groupChoices(page.Groups)
	}
	return page, err
}

func showUser(v *visit) error {
	page, err := v.userPage()
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "manage_user", page)
}

func setGroups(v *visit) error {
	page, err := v.userPage()
	if err != nil {
		return err
	}
	// A page left open must not hand back a group that was taken away since.
	if v.field("held") != page.Held() {
		return v.again(problem(http.StatusConflict, "These groups were changed after you opened the page, so nothing was saved. They are shown as they are now."), "manage_user", page)
	}
	if page.Choices, err = v.groupChoices(v.tickedGroups()); err != nil {
		return err
	}
	changed, _, err := callAccounts[account](v, "set_groups", accountArguments{page.Name, v.tickedGroups()})
	if err != nil {
		return v.again(err, "manage_user", page)
	}
	return v.accountChanged(changed, "The groups are saved. They apply from the next call on.")
}

func changeState(verb, outcome string) handler {
	return func(v *visit) error {
		page, err := v.userPage()
		if err != nil {
			return err
		}
		changed, _, err := callAccounts[account](v, verb, accountArguments{Name: page.Name})
		if err != nil {
			return v.again(err, "manage_user", page)
		}
		return v.accountChanged(changed, changed.Name+" "+outcome)
	}
}

// askFirst shows a page that says what a change to the account will do.
func askFirst(name string) handler {
	return func(v *visit) error {
		a, err := v.namedAccount()
		if err != nil {
			return err
		}
		return v.render(http.StatusOK, name, &userPage{account: a})
	}
}

func offboard(v *visit) error {
	a, err := v.namedAccount()
	if err != nil {
		return err
	}
	if strings.TrimSpace(v.field("confirm")) != a.Name {
		return v.again(problem(http.StatusBadRequest, "To confirm, type the user name as it is shown."), "manage_offboard", &userPage{account: a})
	}
	return changeState("offboard", "is offboarded.")(v)
}

// resetSignIn has no tool, so that no agent can ask for it.
func resetSignIn(v *visit) error {
	a, err := v.namedAccount()
	if err != nil {
		return err
	}
	var secret string
	err = v.writeAsAdmin(func(tx *store.Tx) (err error) {
		if err = v.Identity.Reset(v.ctx, tx, v.user(), a.Name, ""); err == nil {
			secret, err = v.Identity.CreateSetUpLink(v.ctx, tx, v.user(), a.Name)
		}
		return err
	})
	if err != nil {
		return v.again(err, "manage_reset", &userPage{account: a})
	}
	link := v.Dispatcher.Plans.BaseURL + "/setup?" + url.Values{"token": {secret}}.Encode()
	return v.render(http.StatusOK, "manage_link", linkPage{a.Name, link})
}

// writeAsAdmin checks the right again where it can't be lost before the commit.
func (v *visit) writeAsAdmin(change func(*store.Tx) error) error {
	return v.write(func(tx *store.Tx) error {
		if err := v.Identity.RequireAdmin(v.ctx, tx, v.user()); err != nil {
			return err
		}
		return change(tx)
	})
}
