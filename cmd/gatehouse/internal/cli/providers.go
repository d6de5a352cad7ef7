package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/accounts"
	"github.com/gatehouse/gatehouse/modules/business"
	"github.com/gatehouse/gatehouse/modules/postgres"
	"github.com/gatehouse/gatehouse/modules/upstream"
)

// withGateway runs work on a gateway with every provider. Only the server may
// put its policy file in place of the one in the store.
func (a *app) withGateway(in *invocation, localURL string, isServer bool, work func(*gateway.Gateway) error) error {
	// A server that fails over its modules must not have replaced the policy, so they come first.
	var sql *postgres.Provider
	modules, err := in.registryWith(func(context.Context) (*postgres.Provider, error) { return sql, nil }, nil)
	if err != nil {
		return err
	}
	commands := business.New(in.store)
	if sql, err = a.openSQL(in, isServer, a.log); err != nil {
		return err
	}
	defer sql.Close()
	servers := upstream.New(in.store, os.Getenv, a.log)
	defer servers.Close()

	expireAudit := func(ctx context.Context) error { return in.store.ExpireEvents(ctx, a.AuditRetention) }
	builtIn := gateway.Config{
		Providers:    []tool.Provider{sql, commands, accounts.New(in.store, in.identity), servers},
		MetaTool:     "obop__meta",
		Sweeps:       []func(context.Context) error{expireAudit, commands.Sweep, servers.Sweep},
		Admin:        map[string]http.Handler{"policy": sql.PolicyHandler(), "dry-run": sql.DryRunHandler()},
		Modules:      modules,
		PolicyTester: sql,
		Collectors:   []prometheus.Collector{sql.Collector()},

		Store: in.store, Identity: in.identity, Version: a.version, Log: a.log,
		PublicURL: a.PublicURL, AllowedOrigins: a.AllowedOrigins, TrustedProxies: a.TrustedProxies, RatePerMinute: a.RatePerMinute,
		LocalURL: localURL, FourEyes: a.FourEyes, WebhookURL: a.WebhookURL, WebhookSecret: a.WebhookSecret,
		RedirectSchemes: a.RedirectSchemes, RefreshGrace: a.RefreshGrace, OIDC: a.OIDC,
		IndexerToken: a.IndexerToken, AdminToken: a.AdminToken, MetricsToken: a.MetricsToken,
	}
	return a.withExtensions(in.ctx, builtIn, func(cfg gateway.Config) error {
		g, err := gateway.New(in.ctx, cfg)
		if err != nil {
			return err
		}
		return errors.Join(work(g), g.Close())
	})
}

func (a *app) openSQL(in *invocation, applyFile bool, log *slog.Logger) (*postgres.Provider, error) {
	sql, err := postgres.New(in.ctx, in.store, postgres.Config{
		URL: a.SQLURL, PolicyFile: a.PolicyFile, ApplyFile: applyFile, Tenant: a.Tenant, Getenv: os.Getenv, Log: log,
	})
	if err != nil {
		return nil, fmt.Errorf("the SQL settings (GATEHOUSE_SQL_URL, GATEHOUSE_POLICY_FILE): %w", err)
	}
	return sql, nil
}
