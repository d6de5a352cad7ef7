// Package security has a person's own Security pages: their password, second
// steps, sign-ins, tokens, connected apps and the servers that their agents call as them.
package security

import (
	"embed"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/console/rights"
	"github.com/gatehouse/gatehouse/gateway/internal/console/signin"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

//go:embed templates/*.html
var files embed.FS

// Pages serves /security.
type Pages struct {
	Identity   *identity.Service
	Connectors []tool.Connector

	// MappedAttributes are those that a team sign-in overwrites.
	MappedAttributes []string
}

// Route adds the pages to r.
func (p Pages) Route(r page.Router) {
	r = r.With(page.Files{FS: files}, signin.Files(), rights.Files())
	recent := func(h page.Handler) page.Handler { return page.SignedIn(page.RecentSignIn(h)) }

	r.Get("/security", page.SignedIn(p.showOverview))
	r.Post("/security/revoke", page.SignedIn(p.revokeCredential))
	r.Post("/security/end", page.SignedIn(p.endSignIn))
	r.Post("/security/end-others", page.SignedIn(p.endOtherSignIns))
	r.Post("/security/containment", page.SignedIn(p.clearContainment))
	r.Get(tool.ConnectPath, recent(showServers))
	r.Post("/security/servers/:id/connect", recent(p.withServer("was not connected", connect)))
	r.Get("/security/servers/:id/callback", page.SignedIn(p.withServer("was not connected", finishConnect)))
	r.Post("/security/servers/:id/disconnect", page.SignedIn(p.withServer("was not disconnected", disconnect)))
	r.Get("/security/password", recent(p.showPassword))
	r.Post("/security/password", recent(p.changePassword))
	r.Get("/security/totp", recent(p.showTOTP))
	r.Post("/security/totp", recent(p.confirmTOTP)).Refill(recent(p.showTOTP))
	r.Get("/security/totp/remove", recent(p.askToRemoveTOTP))
	r.Post("/security/totp/remove", recent(p.removeTOTP))
	r.Get("/security/recovery", recent(askToRenewRecoveryCodes))
	r.Post("/security/recovery", recent(p.renewRecoveryCodes))
	r.Get("/security/passkeys", recent(showPasskey))
	r.PostJSON("/security/passkeys/options", recent(p.beginPasskey)).Refill(recent(showPasskey))
	r.Post("/security/passkeys", recent(p.addPasskey)).Refill(recent(showPasskey))
	r.Post("/security/passkeys/remove", recent(p.removePasskey))
	r.Post("/security/passkeys/alone", recent(p.allowPasskeyAlone))
	r.Get("/security/tokens", recent(showNewToken))
	r.Post("/security/tokens", recent(p.createToken)).Refill(recent(refillToken))
}

// backToOverview ends a change that was made from the Security page.
func backToOverview(v *page.Visit, notice string, err error) error {
	if err != nil {
		return err
	}
	return v.RedirectWithNotice("/security", notice)
}
