package gateway

import (
	"context"
	"errors"
	"time"
)

const sweepInterval = time.Minute

// startSweeping clears out what has expired, until stop is called. Nothing
// depends on it for safety: every check looks at the end dates itself.
func (g *Gateway) startSweeping() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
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
	}()
	return func() {
		cancel()
		<-stopped
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if err := g.sessions.Save(ctx); err != nil {
			g.cfg.Log.Warn("the last use of sessions was not saved", "error", err)
		}
	}
}

func (g *Gateway) sweep(ctx context.Context) error {
	g.limiter.Sweep()
	g.authority.Forget()
	return errors.Join(g.sessions.Sweep(ctx), g.oauth.Sweep(ctx), g.cfg.Identity.Sweep(ctx), g.cfg.Store.SweepCounters(ctx))
}
