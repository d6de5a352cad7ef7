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
	"github.com/gatehouse/gatehouse/gateway/internal/session"
	"github.com/gatehouse/gatehouse/gateway/internal/site"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/gateway/tool"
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
	Sessions   *session.Table
	Trail      *trail.Trail
	Log        *slog.Logger

	// MetaTool describes the models. Whoever has it sees Records.
	MetaTool string

	Modules *registry.Registry

	// PolicyTester is nil without a provider of SQL tools.
	PolicyTester tool.PolicyTester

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
	r := router{e, c}

	e.GET("/static/:name", serveStatic)

	r.get("/setup", showSetUp)
	r.post("/setup", finishSetUp)
	r.get("/signin", showSignIn)
	r.post("/signin", signInWithPassword)
	r.get("/signin/code", showSecondStep)
	r.post("/signin/code", signInWithCode)
	r.post("/signin/passkey/options", beginPasskeySignIn)
	r.post("/signin/passkey", signInWithPasskey)
	if cfg.OIDC != nil {
		r.get("/signin/oidc", beginTeamSignIn)
		r.get("/signin/oidc/callback", finishTeamSignIn)
	}
	r.post("/signout", signedIn(signOut))

	r.get("/oauth/authorize", authorizing(showConsent))
	r.post("/oauth/authorize", authorizing(decideConsent))

	r.get("/", signedIn(showHome))
	r.get("/approvals", signedIn(showInbox))
	r.get("/approvals/:id", signedIn(showPlan))
	r.post("/approvals/:id", signedIn(decidePlan))

	r.get("/security", signedIn(showSecurity))
	r.post("/security/revoke", signedIn(revokeOwn))
	r.post("/security/containment", signedIn(clearContainment))
	r.get("/security/password", recent(showPassword))
	r.post("/security/password", recent(changePassword))
	r.get("/security/totp", recent(showTOTP))
	r.post("/security/totp", recent(confirmTOTP))
	r.post("/security/totp/remove", recent(removeTOTP))
	r.post("/security/recovery", recent(renewRecoveryCodes))
	r.get("/security/passkeys", recent(showPasskey))
	r.post("/security/passkeys/options", recent(beginPasskey))
	r.post("/security/passkeys", recent(addPasskey))
	r.post("/security/passkeys/remove", recent(removePasskey))
	r.post("/security/passkeys/alone", recent(allowPasskeyAlone))
	r.get("/security/tokens", recent(showNewToken))
	r.post("/security/tokens", signedIn(keeping(createToken)))

	r.get("/audit", administrator(showAudit))
	r.get("/audit/rows/:id", administrator(showDetail))
	r.get("/audit/export", administrator(exportAudit))
	r.post("/audit/check", administrator(checkChain))

	routeRecords(r)
	routeAdmin(r)
}

// A router adds pages.
type router struct {
	echo    *echo.Echo
	console *console
}

func (r router) get(path string, h handler)  { r.echo.GET(path, r.console.serve(h)) }
func (r router) post(path string, h handler) { r.echo.POST(path, r.console.serve(h)) }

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
