package upstream

import (
	"context"
	"time"
)

const sweepTimeout = 10 * time.Second

// Sweep withdraws changed tools that nobody has called. A server that fails is
// only logged, and keeps its tools.
func (p *Provider) Sweep(ctx context.Context) error {
	if _, err := p.Catalog(ctx); err != nil {
		return err
	}
	p.eachServer(func(m *module) {
		bounded, cancel := context.WithTimeout(ctx, sweepTimeout)
		defer cancel()
		session, offered, err := m.server.Open(bounded)
		if err == nil {
			session.Release()
			err = m.withdrawChanged(ctx, offered)
		}
		if err != nil && ctx.Err() == nil {
			p.log.Warn("an upstream server was not checked", "module", m.row.ID, "error", err)
		}
	})
	return nil
}
