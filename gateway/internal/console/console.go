// Package console serves the pages that people use. They are rendered on the
// server from embedded templates, load nothing from another host, and work
// without JavaScript, bar passkeys.
package console

import (
	"embed"
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/gateway/internal/site"
	"github.com/gatehouse/gatehouse/oauth"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/oauth/oidc"
	"github.com/gatehouse/gatehouse/store"
)

//go:embed templates/*.html static
var files embed.FS

// Config is what the pages need.
type Config struct {
	Site       site.Site
	Store      *store.Store
	Identity   *identity.Service
	Authority  *access.Authority
	Dispatcher *dispatch.Dispatcher
	Limiter    *middleware.Limiter
	OAuth      *oauth.Server
	Metrics    *metrics.Metrics
	Log        *slog.Logger

	// OIDC is nil without team sign-in.
	OIDC *oidc.Client
}

type console struct {
	Config
	templates   templates
	crossOrigin *http.CrossOriginProtection
}

// Route adds the pages to e.
func Route(e *echo.Echo, cfg Config) {
	c := &console{Config: cfg, templates: parseTemplates(), crossOrigin: http.NewCrossOriginProtection()}
	// A proxy may have replaced the Host that the check would compare with.
	// Without a public URL this fails, and then there is nothing to add.
	_ = c.crossOrigin.AddTrustedOrigin(cfg.Site.PublicURL)
	get := func(path string, h handler) { e.GET(path, c.serve(h)) }
	post := func(path string, h handler) { e.POST(path, c.serve(h)) }

	e.GET("/static/:name", serveStatic)

	get("/setup", showSetUp)
	post("/setup", finishSetUp)
	get("/signin", showSignIn)
	post("/signin", signInWithPassword)
	get("/signin/code", showSecondStep)
	post("/signin/code", signInWithCode)
	post("/signin/passkey/options", beginPasskeySignIn)
	post("/signin/passkey", signInWithPasskey)
	if cfg.OIDC != nil {
		get("/signin/oidc", beginTeamSignIn)
		get("/signin/oidc/callback", finishTeamSignIn)
	}
	post("/signout", signedIn(signOut))

	get("/oauth/authorize", authorizing(showConsent))
	post("/oauth/authorize", authorizing(decideConsent))

	get("/", signedIn(func(v *visit) error { return v.redirect("/security") }))
	get("/approvals", signedIn(showInbox))
	get("/approvals/:id", signedIn(showPlan))
	post("/approvals/:id", signedIn(decidePlan))

	get("/security", signedIn(showSecurity))
	post("/security/revoke", signedIn(revokeOwn))
	post("/security/containment", signedIn(clearContainment))
	get("/security/password", recent(showPassword))
	post("/security/password", recent(changePassword))
	get("/security/totp", recent(showTOTP))
	post("/security/totp", recent(confirmTOTP))
	post("/security/totp/remove", recent(removeTOTP))
	post("/security/recovery", recent(renewRecoveryCodes))
	get("/security/passkeys", recent(showPasskey))
	post("/security/passkeys/options", recent(beginPasskey))
	post("/security/passkeys", recent(addPasskey))
	post("/security/passkeys/remove", recent(removePasskey))
	post("/security/passkeys/alone", recent(allowPasskeyAlone))
	get("/security/tokens", recent(showNewToken))
	post("/security/tokens", recent(createToken))
}

// serveStatic lets browsers keep a file, as its address has its hash in it.
func serveStatic(c echo.Context) error {
	name := "static/" + c.Param("name")
	if _, err := files.Open(name); err != nil {
		return echo.ErrNotFound
	}
	c.Response().Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	http.ServeFileFS(c.Response(), c.Request(), files, name)
	return nil
}
