// Package app is the gatehouse command, for a team that builds its own binary
// with its own providers:
//
//	func main() { app.Main("1.0.0", doors) }
//
// docs/providers.md shows a whole program.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/cli"
	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// An Extension sets up one provider, beside the built-in ones. `serve` and `mcp`
// call it once as they start, and end if it fails. `doctor` calls it to check
// the provider. Its context ends when the process is told to stop.
type Extension func(context.Context, Services) (Provider, error)

// Services are what the gateway shares with an Extension.
type Services struct {
	// Store is the gateway's own. It is open until after Provider.Close.
	Store *store.Store

	// Log writes to stderr. Nothing may write to stdout, which `mcp` speaks on.
	Log *slog.Logger
}

// A Provider is what an Extension has set up. Only Tools is required.
type Provider struct {
	// Tools needs a name that no other provider has.
	Tools tool.Provider

	// Collectors add to /metrics.
	Collectors []prometheus.Collector

	// Sweep runs once a minute in each process that serves, to clear out what
	// has expired. An error is logged.
	Sweep func(context.Context) error

	// Close runs once, after the last call has ended.
	Close func() error
}

// Main runs the process's command line, and exits. An empty version stands for
// that of the main module.
func Main(version string, extensions ...Extension) {
	var added []cli.Extension
	for _, extension := range extensions {
		added = append(added, extension.addTo)
	}
	os.Exit(cli.Main(version, added))
}

func (e Extension) addTo(ctx context.Context, cfg *gateway.Config) (closeProvider func() error, err error) {
	p, err := e(ctx, Services{Store: cfg.Store, Log: cfg.Log})
	if err != nil {
		return nil, err
	}
	if p.Tools == nil {
		return p.Close, errors.New("it returned no Tools")
	}
	for _, other := range cfg.Providers {
		if other.Name() == p.Tools.Name() {
			return p.Close, fmt.Errorf("another provider has the name %q", other.Name())
		}
	}
	cfg.Providers = append(cfg.Providers, p.Tools)
	cfg.Collectors = append(cfg.Collectors, p.Collectors...)
	if p.Sweep != nil {
		cfg.Sweeps = append(cfg.Sweeps, p.Sweep)
	}
	return p.Close, nil
}
