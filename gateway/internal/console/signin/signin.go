// Package signin has the pages that start and end a browser's session: set-up
// links, passwords, second steps, passkeys, OpenID Connect and signing out.
package signin

import (
	"embed"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/oauth/oidc"
)

//go:embed templates/*.html static
var files embed.FS

// Files has the partials and the script for forms with a new password or a passkey.
func Files() page.Files { return page.Files{FS: files} }

// Pages serves /setup, /signin and /signout.
type Pages struct {
	Identity *identity.Service

	// OIDC is nil without team sign-in.
	OIDC *oidc.Client
}

// Route adds the pages to r.
func (p Pages) Route(r page.Router) {
	r = r.With(Files())
	r.Get("/setup", p.showSetUp)
	r.Post("/setup", page.Anyone(p.finishSetUp))
	r.Get("/signin", p.showSignIn)
	r.Post("/signin", page.Anyone(p.signInWithPassword))
	r.Get("/signin/code", p.showSecondStep)
	r.Post("/signin/code", page.Anyone(p.signInWithCode))
	r.PostJSON("/signin/passkey/options", p.beginPasskeySignIn)
	r.Post("/signin/passkey", page.Anyone(p.signInWithPasskey))
	if p.OIDC != nil {
		r.Get("/signin/oidc", p.beginOIDC)
		r.Get("/signin/oidc/callback", p.finishOIDC)
		r.Get("/signin/oidc/unconfirmed", page.SignedIn(p.showUnconfirmed))
	}
	r.Get("/signout", page.SignedIn(confirmSignOut))
	r.Post("/signout", page.EverSignedIn(p.signOut))
}

// These cookies carry a sign-in from one step to the next.
const (
	pendingCookie    = "gatehouse_pending"
	passkeyCookie    = "gatehouse_passkey"
	oidcStateCookie  = "gatehouse_team"
	oidcReturnCookie = "gatehouse_return"
	oidcAgainCookie  = "gatehouse_again"

	stepLifetime = 10 * time.Minute
)
