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

	// External is an account of the identity provider, which gets no link.
	External bool
}

func (resetPage) Template() string { return "reset.html" }

func (p Pages) loadResetPage(v *page.Visit) (*resetPage, error) {
	a, err := p.accountInPath(v)
	if err != nil {
		return nil, err
	}
	factors, err := p.Identity.Factors(v.Ctx, a.Name)
	return &resetPage{account: a, External: factors.External}, err
}

func (p Pages) showReset(v *page.Visit) error {
	data, err := p.loadResetPage(v)
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, data)
}

// resetSignIn has no tool, so that no agent can ask for it.
func (p Pages) resetSignIn(v *page.Visit) error {
	data, err := p.loadResetPage(v)
	if err != nil {
		return err
	}
	var secret string
	err = p.writeAsAdmin(v, func(tx *store.Tx) (err error) {
		if err = p.Identity.Reset(v.Ctx, tx, v.User(), data.Name, ""); err == nil && !data.External {
			secret, err = p.Identity.CreateSetUpLink(v.Ctx, tx, v.User(), data.Name)
		}
		return err
	})
	if err != nil {
		return v.RenderAgain(err, data)
	}
	if data.External {
		return v.RedirectWithNotice(data.Path(), "The sign-in is reset. "+data.Name+" can sign in through your identity provider.")
	}
	link := p.Dispatcher.Plans.BaseURL + "/setup?" + url.Values{"token": {secret}}.Encode()
	return v.RenderResult(setUpLinkPage{data.Name, link})
}
