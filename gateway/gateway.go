// Package gateway puts tool providers behind one authentication, rate limit,
// origin check and audit log, and serves them over HTTP and stdio.
//
// This package only assembles. The path of a call is in internal/dispatch, and
// the contract with providers is package tool.
package gateway

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/netip"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/audit"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/mcp"
	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/gateway/internal/session"
	"github.com/gatehouse/gatehouse/gateway/internal/site"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/oauth/oidc"
	"github.com/gatehouse/gatehouse/store"
)

const defaultRatePerMinute = 600

// Config describes a gateway. Only Store and Identity are required.
type Config struct {
	Store     *store.Store
	Identity  *identity.Service
	Providers []tool.Provider
	Version   string
	Log       *slog.Logger

	// PublicURL and AllowedOrigins are origins as browsers spell them: in
	// lower case, with no path and no default port.
	PublicURL      string
	AllowedOrigins []string

	// TrustedProxies are the peers whose X-Forwarded headers count.
	TrustedProxies []netip.Prefix

	// RedirectSchemes admits private URI schemes as OAuth return addresses.
	RedirectSchemes []string

	// RefreshGrace is how long a used refresh token still yields its successor.
	RefreshGrace time.Duration

	// OIDC, if set, adds team sign-in.
	OIDC *oidc.Config

	// RatePerMinute limits each credential's HTTP requests. Zero means 600.
	RatePerMinute int64

	// IndexerToken opens /audit, and /admin too unless AdminToken is set.
	// MetricsToken guards /metrics.
	IndexerToken, AdminToken, MetricsToken string

	// Admin maps NAME to the handler of POST /admin/NAME.
	Admin map[string]http.Handler

	// Collectors add to /metrics.
	Collectors []prometheus.Collector
}

// A Gateway runs from New until Close.
type Gateway struct {
	cfg        Config
	site       site.Site
	metrics    *metrics.Metrics
	audit      *audit.Writer
	sessions   *session.Table
	limiter    *middleware.Limiter
	authority  *access.Authority
	dispatcher *dispatch.Dispatcher
	mcp        *mcp.Server
	oauth      *oauth.Server

	stopSweeping func()
}

// New asks each provider for its tools, and starts the background work.
func New(ctx context.Context, cfg Config) (*Gateway, error) {
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	g := &Gateway{
		cfg:      cfg,
		site:     site.Site{PublicURL: cfg.PublicURL, AllowedOrigins: cfg.AllowedOrigins, TrustedProxies: cfg.TrustedProxies},
		metrics:  metrics.New(cfg.Version, cfg.Store),
		sessions: session.NewTable(cfg.Store),
		limiter:  middleware.NewLimiter(cfg.Store, cmp.Or(cfg.RatePerMinute, defaultRatePerMinute)),
	}
	for _, collector := range cfg.Collectors {
		if err := g.metrics.Registry.Register(collector); err != nil {
			return nil, err
		}
	}
	g.storeGauge("gatehouse_sessions_open", "Open MCP sessions, on all replicas.", g.sessions.Count)

	var err error
	if g.authority, err = access.New(ctx, cfg.Store, cfg.Identity, g.sessions, cfg.Providers, cfg.Log); err != nil {
		return nil, err
	}
	g.audit = audit.NewWriter(cfg.Store, g.metrics, cfg.Log)
	g.dispatcher = &dispatch.Dispatcher{Authority: g.authority, Audit: g.audit, Metrics: g.metrics, Log: cfg.Log}
	g.mcp = mcp.NewServer(mcp.Config{
		Version: cfg.Version, Authority: g.authority, Dispatcher: g.dispatcher, Sessions: g.sessions, Limiter: g.limiter,
	})
	g.oauth = oauth.New(oauth.Config{
		Store: cfg.Store, Identity: cfg.Identity, Log: cfg.Log, BaseURL: g.site.BaseURL, ClientAddress: g.site.ClientAddress,
		Scopes: g.groupNames, RedirectSchemes: cfg.RedirectSchemes, RefreshGrace: cfg.RefreshGrace,
	})
	g.stopSweeping = g.startSweeping()
	return g, nil
}

func (g *Gateway) groupNames(ctx context.Context) ([]string, error) {
	catalog, err := g.authority.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, group := range catalog.Groups() {
		names = append(names, group.Name)
	}
	return names, nil
}

// storeGauge reports NaN while the store is down, and lets the scrape go on.
func (g *Gateway) storeGauge(name, help string, count func(context.Context) (int64, error)) {
	g.metrics.Gauge(name, help, func() float64 {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		n, err := count(ctx)
		if err != nil {
			return math.NaN()
		}
		return float64(n)
	})
}

// ServeStdio serves MCP to the agent with this token, until in or ctx ends.
func (g *Gateway) ServeStdio(ctx context.Context, token string, in io.Reader, out io.Writer) error {
	return g.mcp.ServeStdio(ctx, access.Ticket{Door: access.MCP, Secret: identity.DigestOf(token)}, in, out)
}

// Close writes the last audit rows. Call it once no request is running, and
// before closing the providers and the store.
func (g *Gateway) Close() error {
	g.stopSweeping()
	return g.audit.Close()
}
