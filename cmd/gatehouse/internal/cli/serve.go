package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/store"
)

const (
	// drainTime outlasts a statement under the default policy.
	drainTime = 35 * time.Second

	// cancelTime is what calls get, after that, to be cancelled and recorded.
	cancelTime = 5 * time.Second
)

// sqlFlags adds the flags that override the SQL settings, and returns the
// function that applies them.
func (a *app) sqlFlags(cmd *cobra.Command) (apply func()) {
	policy := cmd.Flags().String("policy", "", "the SQL policy file (GATEHOUSE_POLICY_FILE)")
	url := cmd.Flags().String("sql-url", "", "the Postgres database that agents query (GATEHOUSE_SQL_URL)")
	return func() { a.PolicyFile, a.SQLURL = cmp.Or(*policy, a.PolicyFile), cmp.Or(*url, a.SQLURL) }
}

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Serve MCP and the other routes over HTTP", Args: cobra.NoArgs}
	addr := cmd.Flags().String("addr", defaultAddr, "the address to listen on")
	metricsAddr := cmd.Flags().String("metrics-addr", "", "a second address, for /metrics and the probes")
	applySQLFlags := a.sqlFlags(cmd)
	cmd.RunE = a.withStore(func(in *invocation, _ []string) error {
		applySQLFlags()
		limitMemory()
		keepHeadroom()
		addProcessorForCommits(in.store)
		// Listen first: a server that can't start must not replace the policy.
		var config net.ListenConfig
		public, err := config.Listen(in.ctx, "tcp", *addr)
		if err != nil {
			return fmt.Errorf("--addr: %w", err)
		}
		var private net.Listener
		if *metricsAddr != "" {
			if private, err = config.Listen(in.ctx, "tcp", *metricsAddr); err != nil {
				return fmt.Errorf("--metrics-addr: %w", err)
			}
		}
		local := localURL(public.Addr())
		return a.withTelemetry(in, local, true, func(g *gateway.Gateway) error {
			defer context.AfterFunc(in.ctx, g.Drain)()
			base := cmp.Or(a.PublicURL, local)
			// A server must start on a full disk, as only it can delete audit rows.
			start := store.Essential(in.ctx)
			err := errors.Join(saveServerURL(start, in.store, base), printFirstAdminLink(start, in, base))
			if errors.Is(err, store.ErrUnavailable) {
				a.log.Warn("the store can't be written, and the server starts all the same", "error", err)
			} else if err != nil {
				return err
			}
			if err := in.store.ExpireEvents(in.ctx, 0); err != nil {
				a.log.Warn("the store is not prepared for a full disk", "error", err)
			}
			handlers := map[net.Listener]http.Handler{public: a.telemetry.continueTraces(g.Handler())}
			if private != nil {
				handlers[private] = g.MetricsHandler()
				a.log.Info("serving metrics", "metrics_addr", private.Addr())
			}
			a.log.Info("listening", "addr", public.Addr(), "mcp", base+"/mcp", "version", a.version)
			return a.serve(in.ctx, handlers)
		})
	})
	return cmd
}

func printFirstAdminLink(ctx context.Context, in *invocation, base string) error {
	secret, err := in.identity.FirstAdminLink(ctx)
	if secret != "" {
		fmt.Fprintf(in.ErrOrStderr(), `
There is no administrator yet. Open this one-time link within a day to create one:

    %s/setup?token=%s

Or run: gatehouse user add NAME --groups platform.admin

`, base, secret)
	}
	return err
}

// serve runs until ctx ends or a listener fails, and then lets requests finish.
func (a *app) serve(ctx context.Context, handlers map[net.Listener]http.Handler) error {
	requests, cancelRequests := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelRequests()
	failed := make(chan error, len(handlers))
	var servers []*http.Server
	for listener, handler := range handlers {
		server := &http.Server{
			Handler:           handler,
			BaseContext:       func(net.Listener) context.Context { return requests },
			ErrorLog:          slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
			MaxHeaderBytes:    64 << 10,
			ReadHeaderTimeout: 10 * time.Second,
			ReadTimeout:       30 * time.Second,
			WriteTimeout:      time.Hour,
			IdleTimeout:       2 * time.Minute,
		}
		servers = append(servers, server)
		go func() { failed <- server.Serve(writeTimeoutListener{listener}) }()
	}

	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
		a.log.Info("stopping: running calls may finish", "within", drainTime)
	}
	defer time.AfterFunc(drainTime, cancelRequests).Stop()
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime+cancelTime)
	defer cancel()
	stopped := make(chan error)
	for _, server := range servers {
		go func() { stopped <- server.Shutdown(deadline) }()
	}
	for range servers {
		err = errors.Join(err, <-stopped)
	}
	return err
}
