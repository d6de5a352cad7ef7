package gateway

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/console/formstore"
	"github.com/gatehouse/gatehouse/gateway/internal/console/importstore"
)

const sweepInterval = time.Minute

// startSweeping clears out what has expired, until stop is called. Nothing
// depends on it for safety: every check looks at the end dates itself.
func (g *Gateway) startSweeping() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { g.authority.Run(ctx) })
	running.Go(func() { g.plans.Run(ctx) })
	running.Go(func() { g.mcp.PollCancellations(ctx) })
	running.Go(func() { g.trail.Run(ctx) })
	running.Go(func() {
		ticker := time.NewTicker(sweepInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				if err := g.sweep(ctx); err != nil && ctx.Err() == nil {
					g.cfg.Log.Warn("expired data was not swept", "error", err)
				}
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if err := errors.Join(g.sessions.Save(ctx), g.authority.SaveUses(ctx)); err != nil {
			g.cfg.Log.Warn("the last use of sessions and credentials was not saved", "error", err)
		}
	}
}

func (g *Gateway) sweep(ctx context.Context) error {
	g.limiter.Sweep()
	g.authority.Forget()
	var errs []error
	own := []func(context.Context) error{
		g.sessions.Sweep, g.vaults.Sweep, g.plans.Sweep, g.journal.Sweep, g.oauth.Sweep, g.cfg.Identity.Sweep, g.cfg.Store.SweepCounters, g.trail.Sweep,
		g.budgets.Sweep, g.cfg.Store.SealEvents,
		func(ctx context.Context) error { return formstore.Sweep(ctx, g.cfg.Store) },
		func(ctx context.Context) error { return importstore.Sweep(ctx, g.cfg.Store) },
	}
	for _, sweep := range append(own, g.cfg.Sweeps...) {
		errs = append(errs, sweep(ctx))
	}
	return errors.Join(errs...)
}
