// Package page is what every page of the console builds on: routing, the Visit
// that a handler gets, guards, forms, cookies, errors and rendering. It has the
// layout and the main style sheet, and knows no section of the console.
package page

import (
	"log/slog"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/gateway/internal/site"
	"github.com/gatehouse/gatehouse/store"
)

// ContentPolicy is the Content-Security-Policy of every page, less its form-action.
const ContentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self' data:; " +
	"connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"

// Config is what serving any page needs.
type Config struct {
	Site      site.Site
	Store     *store.Store
	Authority *access.Authority
	Limiter   *middleware.Limiter
	Metrics   *metrics.Metrics
	Log       *slog.Logger

	// Navigation lists the sections that a signed-in person may open.
	Navigation func(*Visit) []NavLink
}

// A Handler answers a visit. An error that it returns becomes an error page.
type Handler func(*Visit) error

// A Router adds pages. A page is open to anyone unless its handler is behind a
// guard such as SignedIn.
type Router struct {
	echo        *echo.Echo
	config      *Config
	crossOrigin *http.CrossOriginProtection
	static      staticFiles
	templates   templates
}

// NewRouter also adds the route for static files to e.
func NewRouter(e *echo.Echo, cfg Config) Router {
	r := Router{echo: e, config: &cfg, crossOrigin: http.NewCrossOriginProtection(), static: staticFiles{}}
	// A proxy may have replaced the Host that the check would compare with.
	// Without a public URL this fails, and then there is nothing to add.
	_ = r.crossOrigin.AddTrustedOrigin(cfg.Site.PublicURL)
	e.GET("/static/:name", r.static.serve)
	return r.With(Files{FS: files})
}

// With returns a router whose handlers render the templates in own. Those can
// use the partials and static files of this package, of own and of shared.
func (r Router) With(own Files, shared ...Files) Router {
	base := Files{FS: files, Funcs: baseFuncs(r.static)}
	all := slices.Concat([]Files{base}, shared, []Files{own})
	for _, f := range all {
		r.static.add(f.FS)
	}
	r.templates = templates{}
	r.templates.add(base.FS, all)
	r.templates.add(own.FS, all)
	return r
}

// Get adds a page.
func (r Router) Get(path string, h Handler) { r.echo.GET(path, r.serve(h, renderError)) }

// Post adds the target of a form.
func (r Router) Post(path string, h Handler) { r.echo.POST(path, r.serve(h, renderError)) }

// PostJSON is Post for a script, which gets an error as {"error": text}.
func (r Router) PostJSON(path string, h Handler) { r.echo.POST(path, r.serve(h, sendJSONError)) }

func (r Router) serve(h Handler, sendError func(v *Visit, status int, text string) error) echo.HandlerFunc {
	return func(e echo.Context) error {
		v := &Visit{Config: r.config, Response: e.Response(), Request: e.Request(), Ctx: e.Request().Context(), echo: e, templates: r.templates}
		for _, name := range e.ParamNames() {
			v.Request.SetPathValue(name, e.Param(name))
		}
		v.setSecurityHeaders()
		err := v.parseForm(r.crossOrigin)
		if err == nil {
			err = h(v)
		}
		if err == nil || v.Response.Committed {
			return err
		}
		status, text := v.Explain(err)
		if status == 0 {
			v.Log.Error("a page failed", "route", e.Path(), "error", err)
			status, text = http.StatusInternalServerError, "Something failed inside the gateway. Its log has the cause."
		}
		return sendError(v, status, text)
	}
}

func (v *Visit) setSecurityHeaders() {
	header := v.Response.Header()
	header.Set("Content-Security-Policy", ContentPolicy+"; form-action 'self'")
	header.Set("X-Frame-Options", "DENY")
	// With no-referrer, browsers would send "Origin: null" on our own forms.
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if v.isHTTPS() {
		header.Set("Strict-Transport-Security", "max-age=31536000")
	}
}
