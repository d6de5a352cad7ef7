package page

import (
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/memory"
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

	// StrangersMemory is for requests without a credential.
	Memory, StrangersMemory *memory.Budget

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
	routes      map[string]*Route
}

// A Route is a path with its page, its form's target, or both.
type Route struct {
	show, refill Handler
	checkRepeat  func(v *Visit, sentAt time.Time) error
	takesForms   bool
	forScripts   bool
}

// NewRouter also adds the route for static files to e.
func NewRouter(e *echo.Echo, cfg Config) Router {
	r := Router{echo: e, config: &cfg, crossOrigin: http.NewCrossOriginProtection(), static: staticFiles{}, routes: map[string]*Route{}}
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
func (r Router) Get(path string, h Handler) { r.route(path).show = h }

// Post adds the target of a form.
func (r Router) Post(path string, h Handler) *Route {
	route := r.route(path)
	route.takesForms = true
	r.echo.POST(path, r.serve(route, h))
	return route
}

// PostJSON is Post for a script, which gets an error as {"error": text} and a
// redirect as {"location": address}. It must change nothing that would matter twice.
func (r Router) PostJSON(path string, h Handler) *Route {
	route := r.Post(path, h)
	route.forScripts = true
	return route
}

// Refill has the form's values kept if its sender must sign in first. Then h gets
// them as if they were posted, and shows the form with them. It must change
// nothing. A form with an account's password has no Refill, so that none is stored.
func (route *Route) Refill(h Handler) *Route {
	route.refill = h
	return route
}

// CheckRepeat is for a form whose answer can be used only once. It gets a repeat
// first, and if it answers, the first answer is not given again.
func (route *Route) CheckRepeat(check func(v *Visit, sentAt time.Time) error) {
	route.checkRepeat = check
}

func (r Router) route(path string) *Route {
	if r.routes[path] == nil {
		r.routes[path] = &Route{show: r.redirectUpwards}
		r.echo.GET(path, r.serve(r.routes[path], r.routes[path].get))
	}
	return r.routes[path]
}

func (route *Route) get(v *Visit) error {
	switch query := v.Request.URL.Query(); {
	case route.takesForms && query.Has(answerParam):
		return v.showSavedAnswer(v.takeParam(answerParam))
	case route.takesForms && query.Has(keptParam):
		return SignedIn(showKeptForm)(v)
	default:
		return route.show(v)
	}
}

// redirectUpwards is the page at an address that only takes a form.
func (r Router) redirectUpwards(v *Visit) error {
	pattern, address := path.Dir(v.echo.Path()), path.Dir(v.Request.URL.EscapedPath())
	for pattern != "/" && r.routes[pattern] == nil {
		pattern, address = path.Dir(pattern), path.Dir(address)
	}
	return v.Redirect(address)
}

func (r Router) serve(route *Route, h Handler) echo.HandlerFunc {
	return func(e echo.Context) error {
		v := &Visit{
			Config: r.config, Response: e.Response(), Request: e.Request(), Ctx: e.Request().Context(),
			echo: e, templates: r.templates, route: route, address: e.Request().URL.RequestURI(),
		}
		for _, name := range e.ParamNames() {
			v.Request.SetPathValue(name, pathParam(e, name))
		}
		v.setSecurityHeaders()
		claim, err := v.claimMemory()
		if err == nil {
			defer claim.Close()
			err = v.parseForm(r.crossOrigin)
		}
		if err == nil {
			err = h(v)
		}
		if err := v.answerError(err); err != nil {
			return err
		}
		return v.writeAnswer()
	}
}

// pathParam decodes once. Echo leaves a parameter encoded if the path has a RawPath.
func pathParam(e echo.Context, name string) string {
	if decoded, err := url.PathUnescape(e.Param(name)); err == nil && e.Request().URL.RawPath != "" {
		return decoded
	}
	return e.Param(name)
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
