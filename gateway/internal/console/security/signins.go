package security

import (
	"net/http"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/console/agents"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// A signIn is a browser's session, or a token from /api/auth/login. Its label is
// the network address that it came from.
type signIn struct {
	identity.Credential
	ThisBrowser bool
}

func (p Pages) liveSignIns(v *page.Visit) (all []signIn, err error) {
	for _, kind := range []identity.Kind{identity.BrowserSession, identity.APILogin} {
		live, err := agents.LiveOfKind(v, p.Identity, kind, v.User())
		if err != nil {
			return nil, err
		}
		for _, c := range live {
			all = append(all, signIn{c, c.ID == v.Principal.Credential.ID})
		}
	}
	return all, nil
}

// endSignIns ends those that match, but never this browser's.
func (p Pages) endSignIns(v *page.Visit, match func(signIn) bool) (ended int, err error) {
	all, err := p.liveSignIns(v)
	if err != nil {
		return 0, err
	}
	all = slices.DeleteFunc(all, func(s signIn) bool { return s.ThisBrowser || !match(s) })
	// One at a time, as a change of password locks them all, in another order.
	for _, s := range all {
		if err := v.WriteStore(func(tx *store.Tx) error { return p.Identity.Revoke(v.Ctx, tx, v.User(), s.ID) }); err != nil {
			return 0, err
		}
	}
	return len(all), nil
}

func (p Pages) endSignIn(v *page.Visit) error {
	if v.Field("id") == v.Principal.Credential.ID {
		return page.NewError(http.StatusBadRequest, "That is this browser's sign-in. Press Sign out to end it.")
	}
	ended, err := p.endSignIns(v, func(s signIn) bool { return s.ID == v.Field("id") })
	if err == nil && ended == 0 {
		return v.RedirectWithWarning("/security", "You have no such sign-in any more.")
	}
	return backToOverview(v, "That sign-in has ended.", err)
}

func (p Pages) endOtherSignIns(v *page.Visit) error {
	_, err := p.endSignIns(v, func(signIn) bool { return true })
	return backToOverview(v, "Your other sign-ins have ended.", err)
}
