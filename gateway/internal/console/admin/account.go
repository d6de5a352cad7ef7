package admin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

// An account is a user as the user_account tools give it.
type account struct {
	Name   string         `json:"id"`
	Groups []string       `json:"groups"`
	State  identity.State `json:"state"`

	Attributes map[string]string `json:"attributes"`
}

// Path is that of the account's page.
func (a account) Path() string { return "/manage/users/" + url.PathEscape(a.Name) }

type accountArguments struct {
	Name   string   `json:"id,omitzero"`
	Groups []string `json:"groups,omitzero"`
}

// callAccounts runs a user_account tool as the signed-in person.
func callAccounts[T account | []account](v *page.Visit, d *dispatch.Dispatcher, verb string, args accountArguments) (value T, link string, err error) {
	encoded, err := json.Marshal(args)
	if err != nil {
		return value, "", err
	}
	resp, err := d.Call(v.Ctx, dispatch.Request{Auth: v.Auth, Tool: "user_account__" + verb, Args: encoded})
	if err != nil {
		return value, "", err
	}
	var answer struct {
		Value T
		Error string
	}
	switch err := json.Unmarshal(resp.JSON, &answer); {
	case resp.Outcome == dispatch.UnknownTool:
		return value, "", page.NewError(http.StatusNotFound, "You may not manage accounts here.")
	case err != nil:
		return value, "", err
	case resp.Outcome == dispatch.OK:
		return answer.Value, resp.Link, nil
	case resp.Fault() != nil:
		return value, "", fmt.Errorf("user_account__%s: %w", verb, resp.Fault())
	default:
		return value, "", accountRefusal(verb, answer.Error)
	}
}

// accountRefusal adds no capital, as the reason may start with a user's name.
func accountRefusal(verb, reason string) error {
	if verb == "get" {
		return page.NewError(http.StatusNotFound, "There is no such user.")
	}
	return page.NewError(http.StatusBadRequest, "Nothing was changed: "+reason+".")
}

// accountInPath is the one in the page's address.
func (p Pages) accountInPath(v *page.Visit) (account, error) {
	a, _, err := callAccounts[account](v, p.Dispatcher, "get", accountArguments{Name: v.Request.PathValue("name")})
	return a, err
}

// afterAccountChanged leads back to the account, unless the change was to the
// person's own, and shuts them out of its page.
func afterAccountChanged(v *page.Visit, a account, notice string) error {
	if a.Name == v.User() && (a.State != identity.Active || !slices.Contains(a.Groups, tool.AdminGroup)) {
		return v.RedirectWithNotice("/", notice)
	}
	return v.RedirectWithNotice(a.Path(), notice)
}
