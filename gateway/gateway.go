// Package gateway puts tool providers behind one authentication, rate limit,
// origin check and audit log, and serves them over HTTP and stdio.
//
// This package only assembles. The path of a call is in internal/dispatch, and
// the contract with providers is package tool.
package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/audit"
	"github.com/gatehouse/gatehouse/gateway/internal/budget"
	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/journal"
	"github.com/gatehouse/gatehouse/gateway/internal/mcp"
	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/gateway/internal/screen"
	"github.com/gatehouse/gatehouse/gateway/internal/session"
	"github.com/gatehouse/gatehouse/gateway/internal/site"
	"github.com/gatehouse/gatehouse/gateway/internal/tracing"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/gateway/internal/vault"
	"github.com/gatehouse/gatehouse/gateway/registry"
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

	// LocalURL starts the links that people are sent, if there is no PublicURL.
	LocalURL string

	// FourEyes bars people from approving the plans of their own agents.
	FourEyes bool

	// WebhookURL is told of each new plan. Without a WebhookSecret, messages are
	// signed with DefaultWebhookSecret.
	WebhookURL, WebhookSecret string

	// MetaTool names the tool that describes the modules, for GET /api/meta.
	MetaTool string

	// Sweeps run once a minute, beside the gateway's own.
	Sweeps []func(context.Context) error

	// TrustedProxies are the peers whose X-Forwarded headers count.
	TrustedProxies []netip.Prefix

	// RedirectSchemes admits private URI schemes as OAuth return addresses.
	RedirectSchemes []string

	// RefreshGrace is how long a used refresh token still yields its successor.
	// Zero means ten seconds, while that is unused. A negative value means never.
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

	// Modules is what the console installs into. Nil means one with no provider.
	Modules *registry.Registry

	// PolicyTester, if set, lets administrators try a statement in the console. If it is
	// a tool.PolicyInspector, they also see its policy, and can choose the sender.
	PolicyTester tool.PolicyTester

	// Judge counts if there is no PolicyTester.
	//
	// Deprecated: Use PolicyTester.
	Judge tool.PolicyTester

	// Collectors add to /metrics.
	Collectors []prometheus.Collector

	// TracerProvider, if set, gets an OpenTelemetry span for each call. That continues
	// the trace in the call's _meta, or else the one in its request's context.
	TracerProvider trace.TracerProvider
}

// A Gateway runs from New until Close.
type Gateway struct {
	cfg        Config
	site       site.Site
	metrics    *metrics.Metrics
	audit      *audit.Writer
	budgets    *budget.Ledger
	trail      *trail.Trail
	sessions   *session.Table
	limiter    *middleware.Limiter
	vaults     *vault.Service
	plans      *approval.PlanStore
	journal    *journal.Journal
	authority  *access.Authority
	dispatcher *dispatch.Dispatcher
	mcp        *mcp.Server
	oauth      *oauth.Server

	memory, strangersMemory *memory.Budget

	stopSweeping func()
}

// New asks each provider for its tools, and starts the background work. A
// provider that can't list them is left out until it can.
func New(ctx context.Context, cfg Config) (*Gateway, error) {
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	cfg.Modules = cmp.Or(cfg.Modules, registry.New(cfg.Store, nil))
	g := &Gateway{
		cfg:      cfg,
		site:     site.Site{PublicURL: cfg.PublicURL, AllowedOrigins: cfg.AllowedOrigins, TrustedProxies: cfg.TrustedProxies},
		metrics:  metrics.New(cfg.Version, cfg.Store),
		sessions: session.NewTable(cfg.Store),
		limiter:  middleware.NewLimiter(cfg.Store, cmp.Or(cfg.RatePerMinute, defaultRatePerMinute)),
		trail:    trail.New(cfg.Store, cfg.Log),
		budgets:  budget.NewLedger(cfg.Store),
		vaults:   vault.New(cfg.Store),
		journal:  journal.New(cfg.Store, cfg.Providers, cfg.Log),
		plans: approval.New(approval.Config{
			Store: cfg.Store, Log: cfg.Log, BaseURL: cmp.Or(cfg.PublicURL, cfg.LocalURL), WebhookURL: cfg.WebhookURL,
			WebhookSecret: cmp.Or(cfg.WebhookSecret, DefaultWebhookSecret(cfg.Store)),
		}),
	}
	for _, collector := range cfg.Collectors {
		if err := g.metrics.Registry.Register(collector); err != nil {
			return nil, err
		}
	}
	g.budgetMemory(memory.ForCredentials(), memory.ForStrangers())
	g.storeGauge("gatehouse_sessions_open", "Open MCP sessions, on all replicas.", g.sessions.Count)
	g.storeGauge("gatehouse_plans_waiting", "Plans that wait for a person, on all replicas.", g.plans.CountWaiting)
	g.storeGauge("gatehouse_audit_unsealed_rows", "Audit rows that are on disk and not yet in the chain, on all replicas.", cfg.Store.UnsealedEvents)

	var err error
	loader := &catalog.Loader{
		Store: cfg.Store, Providers: slices.Concat(cfg.Providers, []tool.Provider{g.plans.Provider()}), Metrics: g.metrics, Log: cfg.Log,
	}
	if g.authority, err = access.New(ctx, cfg.Store, cfg.Identity, g.sessions, loader); err != nil {
		return nil, err
	}
	g.audit = audit.NewWriter(cfg.Store, g.budgets, g.metrics, cfg.Log)
	g.dispatcher = &dispatch.Dispatcher{
		Store: cfg.Store, Identity: cfg.Identity, Authority: g.authority, Audit: g.audit, Vaults: g.vaults, Plans: g.plans,
		Journal: g.journal, Budgets: g.budgets, Metrics: g.metrics, Log: cfg.Log, FourEyes: cfg.FourEyes,
		Tracer: tracing.New(cfg.TracerProvider),
	}
	g.dispatcher.Screeners = screen.Among(cfg.Providers, cfg.Log)
	g.plans.Recall, g.plans.Screen = g.dispatcher.Recall, g.dispatcher.Screen
	g.mcp = mcp.NewServer(mcp.Config{
		Version: cfg.Version, Store: cfg.Store, Authority: g.authority, Dispatcher: g.dispatcher, Sessions: g.sessions, Limiter: g.limiter,
	})
	g.oauth = oauth.New(oauth.Config{
		Store: cfg.Store, Identity: cfg.Identity, Log: cfg.Log, BaseURL: g.site.BaseURL, ClientAddress: g.site.ClientAddress,
		RedirectSchemes: cfg.RedirectSchemes, RefreshGrace: cfg.RefreshGrace, WithIncluded: g.withIncluded,
	})
	g.stopSweeping = g.startSweeping()
	return g, nil
}

// DefaultWebhookSecret derives from the store's key, so all replicas share it.
func DefaultWebhookSecret(s *store.Store) string { return hex.EncodeToString(s.Key("webhook")) }

// withIncluded can't fail, as the tokens that it describes are issued already.
func (g *Gateway) withIncluded(ctx context.Context, groups []string) []string {
	c, err := g.authority.Catalog(ctx)
	if err != nil {
		return groups
	}
	return c.WithIncluded(groups...)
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
	auth := access.Auth{Transport: access.Stdio, Secret: identity.DigestOf(token), Process: vault.ProcessPrefix + rand.Text()}
	p, err := g.authority.Current(ctx, auth)
	if err != nil {
		return err
	}
	err = g.mcp.ServeStdio(ctx, auth, p.Credential.ID, g.memory, in, out)
	return errors.Join(err, g.vaults.Drop(context.WithoutCancel(ctx), p.Credential.ID, auth.Process))
}

// Undo takes back a write, by its plan's id or its audit id, as the operator. A
// dry run only works out the effect. Of an undo that ran, the effect has a Summary.
func (g *Gateway) Undo(ctx context.Context, id string, dryRun bool) (tool.Effect, error) {
	undone, err := g.dispatcher.Undo(ctx, dispatch.UndoRequest{Operator: true, ID: id, DryRun: dryRun})
	return undone.Effect, err
}

// Drain answers the calls that only wait for a plan, so that a shutdown need not.
func (g *Gateway) Drain() { g.plans.Release() }

// Close writes the last audit rows. Call it once no request is running, and
// before closing the providers and the store.
func (g *Gateway) Close() error {
	g.stopSweeping()
	return errors.Join(g.journal.Close(), g.audit.Close())
}
