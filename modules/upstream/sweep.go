package upstream

import (
	"context"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/connection"
)

const (
	sweepTimeout  = 10 * time.Second
	watchInterval = time.Second
)

// Sweep withdraws changed tools that nobody has called, and clears out connections and
// sessions that have ended. A server that fails is only logged, and keeps its tools.
func (p *Provider) Sweep(ctx context.Context) error {
	modules, err := p.current(ctx)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	for _, m := range modules {
		running.Go(func() {
			if err := m.sweep(ctx); err != nil && ctx.Err() == nil {
				p.log.Warn("an upstream server was not checked", "module", m.row.ID, "error", err)
			}
		})
	}
	running.Wait()
	return connection.Sweep(ctx, p.store)
}

func (m *module) sweep(ctx context.Context) error {
	switch {
	case m.people != nil:
		return m.people.Prune(ctx)
	case m.shared == nil:
		return nil
	}
	bounded, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	offered, err := list(bounded, m.shared)
	if err != nil {
		return err
	}
	return m.withdrawChanged(ctx, offered)
}

// watchModules ends a child process with its module. An idle gateway would
// otherwise learn of an uninstall only at its next sweep.
func (p *Provider) watchModules() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		var seen int64
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(watchInterval):
			}
			// The gateway reports a store that is down.
			if generation, err := p.store.Generation(ctx); err == nil && generation != seen {
				if _, err := p.Catalog(ctx); err == nil {
					seen = generation
				}
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
