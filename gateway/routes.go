package gateway

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/console"
	"github.com/gatehouse/gatehouse/gateway/internal/mcp"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/gateway/internal/rest"
	"github.com/gatehouse/gatehouse/oauth/oidc"
)

// Handler serves every route.
func (g *Gateway) Handler() http.Handler {
	e, guard := g.newRouter()
	api := &rest.API{
		Version: g.cfg.Version, Site: guard.Site, Store: g.cfg.Store, Identity: g.cfg.Identity,
		Audit: g.audit, Dispatcher: g.dispatcher, MetaTool: g.cfg.MetaTool, MCPVersions: mcp.Versions(),
	}
	// OPTIONS reaches only the CORS middleware, or else is refused.
	withPreflight := func(method, path string, h echo.HandlerFunc, cors echo.MiddlewareFunc) {
		e.Add(method, path, h, cors)
		e.OPTIONS(path, func(echo.Context) error { return echo.ErrMethodNotAllowed }, cors)
	}
	document := func(path string, build func(base string) any) {
		withPreflight(http.MethodGet, path, func(c echo.Context) error {
			return c.JSON(http.StatusOK, build(guard.Site.BaseURL(c.Request())))
		}, middleware.AnyOrigin)
	}

	e.Any("/mcp", guard.Bearer(access.MCP, g.mcp.ServeHTTP), guard.Origin)
	document("/mcp/server-card", func(base string) any { return g.mcp.ServerCard(base) })
	document("/.well-known/mcp/server-card.json", func(base string) any { return g.mcp.ServerCard(base) })
	document("/.well-known/ai-catalog.json", func(base string) any { return mcp.NewAICatalog(base) })

	forApps := func(method, path string, h http.HandlerFunc) {
		withPreflight(method, path, echo.WrapHandler(h), middleware.AnyOrigin)
	}
	forApps(http.MethodGet, "/.well-known/oauth-protected-resource", g.oauth.ServeResourceMetadata)
	forApps(http.MethodGet, "/.well-known/oauth-protected-resource/mcp", g.oauth.ServeResourceMetadata)
	forApps(http.MethodGet, "/.well-known/oauth-authorization-server", g.oauth.ServeMetadata)
	forApps(http.MethodPost, "/oauth/register", g.oauth.ServeRegister)
	forApps(http.MethodPost, "/oauth/token", g.oauth.ServeToken)
	forApps(http.MethodPost, "/oauth/revoke", g.oauth.ServeRevoke)
	console.Route(e, g.consoleConfig())

	withPreflight(http.MethodPost, "/api/auth/login", guard.Stranger(api.Login), guard.Origin)
	withPreflight(http.MethodPost, "/api/auth/logout", api.Logout(guard.Bearer(access.API, api.Command)), guard.Origin)
	withPreflight(http.MethodGet, "/api/meta", guard.MaybeBearer(access.API, api.Meta), guard.Origin)
	withPreflight(http.MethodGet, "/api/openapi.json", guard.MaybeBearer(access.API, api.OpenAPI), guard.Origin)
	withToken := func(method, path string, h middleware.Handler) {
		withPreflight(method, path, guard.Bearer(access.API, h), guard.Origin)
	}
	withToken(http.MethodGet, "/api/plans", api.Plans)
	withToken(http.MethodGet, "/api/plans/:id", api.Plan)
	withToken(http.MethodGet, "/api/plans/:id/rows", api.PlanRows)
	withToken(http.MethodPost, "/api/plans/:id/trial", api.Trial)
	withToken(http.MethodPost, "/api/approve/:id", api.Approve)
	withToken(http.MethodPost, "/api/reject/:id", api.Reject)
	withToken(http.MethodPost, "/api/undo/:id", api.Undo)
	withToken(http.MethodPost, "/api/:model/:command", api.Command)
	e.GET("/api/:model/:command", guard.Bearer(access.API, api.Document), rest.OnlyDocuments, guard.Origin)

	// Without its token an operator's route does not exist.
	if token := g.cfg.IndexerToken; token != "" {
		e.GET("/audit/since/:cursor", api.AuditSince, guard.Operator(token))
		e.DELETE("/audit/before/:cursor", api.AuditBefore, guard.Operator(token))
	}
	if token := cmp.Or(g.cfg.AdminToken, g.cfg.IndexerToken); token != "" {
		for name, handler := range g.cfg.Admin {
			e.POST("/admin/"+name, echo.WrapHandler(handler), guard.Operator(token))
		}
	}
	if g.cfg.PublicURL == "" || g.cfg.MetricsToken != "" {
		g.routeMetrics(e, guard)
	}
	return e
}

func (g *Gateway) consoleConfig() console.Config {
	cfg := console.Config{
		Site: g.site, Store: g.cfg.Store, Identity: g.cfg.Identity, Authority: g.authority,
		Dispatcher: g.dispatcher, Limiter: g.limiter, OAuth: g.oauth, Metrics: g.metrics, Log: g.cfg.Log,
		Modules: g.cfg.Modules, PolicyTester: cmp.Or(g.cfg.PolicyTester, g.cfg.Judge), MetaTool: g.cfg.MetaTool, Trail: g.trail,
		Providers: g.cfg.Providers, Memory: g.memory, StrangersMemory: g.strangersMemory,
	}
	if g.cfg.OIDC != nil {
		cfg.OIDC = oidc.New(*g.cfg.OIDC, g.cfg.Store)
		cfg.MappedAttributes = slices.Sorted(maps.Keys(g.cfg.OIDC.Attributes))
	}
	return cfg
}

// MetricsHandler serves only /metrics and the probes, for a private address.
func (g *Gateway) MetricsHandler() http.Handler {
	e, guard := g.newRouter()
	g.routeMetrics(e, guard)
	return e
}

func (g *Gateway) newRouter() (*echo.Echo, *middleware.Guard) {
	guard := &middleware.Guard{
		Site: g.site, Authority: g.authority, Limiter: g.limiter, Memory: g.memory, StrangersMemory: g.strangersMemory,
		Audit: g.audit, Metrics: g.metrics, Log: g.cfg.Log,
	}
	e := echo.New()
	e.HTTPErrorHandler = guard.HandleError
	e.Pre(middleware.Prepare)

	ok := func(c echo.Context) error { return c.JSONBlob(http.StatusOK, []byte(`{"ok":true}`)) }
	probe := []string{http.MethodGet, http.MethodHead}
	e.Match(probe, "/health", ok)
	e.Match(probe, "/ready", func(c echo.Context) error {
		ctx, cancel := context.WithTimeout(c.Request().Context(), 3*time.Second)
		defer cancel()
		if err := g.cfg.Store.Ping(ctx); err != nil || !g.audit.Healthy() {
			return c.JSONBlob(http.StatusServiceUnavailable, []byte(`{"ok":false,"error":"the store is unavailable"}`))
		}
		return ok(c)
	})
	return e, guard
}

func (g *Gateway) routeMetrics(e *echo.Echo, guard *middleware.Guard) {
	handler := echo.WrapHandler(promhttp.HandlerFor(g.metrics.Registry, promhttp.HandlerOpts{}))
	if g.cfg.MetricsToken != "" {
		handler = guard.Operator(g.cfg.MetricsToken)(handler)
	}
	e.GET("/metrics", handler)
}
