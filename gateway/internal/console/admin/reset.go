package admin

import (
	"net/http"
	"net/url"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/store"
)

type resetPage struct {
	page.FormError
	account
}

func (resetPage) Template() string { return "reset.html" }

func (p Pages) showReset(v *page.Visit) error {
	a, err := p.accountInPath(v)
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, &resetPage{account: a})
}

// resetSignIn has no tool, so that no agent can ask for it.
func (p Pages) resetSignIn(v *page.Visit) error {
	a, err := p.accountInPath(v)
	if err != nil {
		return err
	}
	var secret string
	err = p.writeAsAdmin(v, func(tx *store.Tx) (err error) {
		if err = p.Identity.Reset(v.Ctx, tx, v.User(), a.Name, ""); err == nil {
			secret, err = p.Identity.CreateSetUpLink(v.Ctx, tx, v.User(), a.Name)
		}
		return err
	})
	if err != nil {
		return v.RenderAgain(err, &resetPage{account: a})
	}
	link := p.Dispatcher.Plans.BaseURL + "/setup?" + url.Values{"token": {secret}}.Encode()
	return v.RenderResult(setUpLinkPage{a.Name, link})
}
