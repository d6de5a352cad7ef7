// Package console assembles the pages that people use. They are rendered on the
// server from embedded templates, load nothing from another host, and work
// without JavaScript, bar passkeys.
//
// Each family of pages is a package below this one, with its routes, templates
// and static files. All build on package page.
package console

import (
	"log/slog"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/console/admin"
	"github.com/gatehouse/gatehouse/gateway/internal/console/approvals"
	"github.com/gatehouse/gatehouse/gateway/internal/console/auditlog"
	"github.com/gatehouse/gatehouse/gateway/internal/console/consent"
	"github.com/gatehouse/gatehouse/gateway/internal/console/home"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/console/policypages"
	"github.com/gatehouse/gatehouse/gateway/internal/console/recordpages"
	"github.com/gatehouse/gatehouse/gateway/internal/console/rewind"
	"github.com/gatehouse/gatehouse/gateway/internal/console/security"
	"github.com/gatehouse/gatehouse/gateway/internal/console/signin"
	"github.com/gatehouse/gatehouse/gateway/internal/console/undopage"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/gateway/internal/site"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/oauth/oidc"
	"github.com/gatehouse/gatehouse/store"
)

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
	Trail      *trail.Trail
	Log        *slog.Logger

	// StrangersMemory is for requests without a credential.
	Memory, StrangersMemory *memory.Budget

	// MetaTool describes the models. Whoever has it sees Records.
	MetaTool string

	Modules *registry.Registry

	// Providers may be a tool.Connector or a tool.HealthChecker.
	Providers []tool.Provider

	// PolicyTester is nil without a provider of SQL tools.
	PolicyTester tool.PolicyTester

	// OIDC is nil without team sign-in.
	OIDC *oidc.Client

	// MappedAttributes are those that a team sign-in overwrites.
	MappedAttributes []string
}

// Route adds the pages to e.
func Route(e *echo.Echo, cfg Config) {
	r := page.NewRouter(e, page.Config{
		Site: cfg.Site, Store: cfg.Store, Authority: cfg.Authority, Limiter: cfg.Limiter, Metrics: cfg.Metrics, Log: cfg.Log,
		Memory: cfg.Memory, StrangersMemory: cfg.StrangersMemory, Navigation: cfg.navigation,
	})
	signin.Pages{Identity: cfg.Identity, OIDC: cfg.OIDC}.Route(r)
	consent.Pages{OAuth: cfg.OAuth, Identity: cfg.Identity}.Route(r)
	home.Pages{Identity: cfg.Identity, Dispatcher: cfg.Dispatcher, Trail: cfg.Trail}.Route(r)
	approvals.Pages{Dispatcher: cfg.Dispatcher}.Route(r)
	undopage.Pages{Identity: cfg.Identity, Dispatcher: cfg.Dispatcher, Trail: cfg.Trail}.Route(r)
	rewind.Pages{Identity: cfg.Identity, Dispatcher: cfg.Dispatcher, Trail: cfg.Trail}.Route(r)
	recordpages.Pages{Identity: cfg.Identity, Dispatcher: cfg.Dispatcher, MetaTool: cfg.MetaTool}.Route(r)
	auditlog.Pages{Identity: cfg.Identity, Dispatcher: cfg.Dispatcher, Trail: cfg.Trail}.Route(r)
	admin.Pages{
		Identity: cfg.Identity, Dispatcher: cfg.Dispatcher, Modules: cfg.Modules, MappedAttributes: cfg.MappedAttributes,
		HealthCheckers: those[tool.HealthChecker](cfg.Providers),
	}.Route(r)
	policypages.Pages{Identity: cfg.Identity, Dispatcher: cfg.Dispatcher, Trail: cfg.Trail, Tester: cfg.PolicyTester}.Route(r)
	security.Pages{Identity: cfg.Identity, Connectors: those[tool.Connector](cfg.Providers), MappedAttributes: cfg.MappedAttributes}.Route(r)
	r.CatchStrays(map[string]string{"/login": "/signin", "/logout": "/signout", "/admin": "/manage", "/policy": "/manage/policy/tables"})
}

// those returns the providers that are a T.
func those[T any](providers []tool.Provider) (found []T) {
	for _, p := range providers {
		if t, ok := p.(T); ok {
			found = append(found, t)
		}
	}
	return found
}

// navigation lists the sections that a signed-in person may open.
func (cfg Config) navigation(v *page.Visit) []page.NavLink {
	links := []page.NavLink{
		{Label: "Home", Path: "/"},
		{Label: "Approvals", Path: "/approvals", Badge: approvals.WaitingBadge(v, cfg.Dispatcher)},
	}
	if v.Principal.View.Find(cfg.MetaTool) != nil {
		links = append(links, page.NavLink{Label: "Records", Path: "/records"})
	}
	if v.IsAdmin() {
		links = append(links, page.NavLink{Label: "Audit", Path: "/audit"}, page.NavLink{Label: "Admin", Path: "/manage"})
	}
	return append(links, page.NavLink{Label: "Security", Path: "/security"})
}
