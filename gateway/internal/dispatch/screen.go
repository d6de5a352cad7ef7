package dispatch

import (
	"context"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/screen"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// Screen returns what stands between a person and a whole plan.
func (d *Dispatcher) Screen(ctx context.Context, person tool.Caller, p *approval.Plan) screen.Screen {
	provider := p.Call.Provider
	if provider == "" {
		offered, err := d.Authority.Catalog(ctx)
		if err != nil {
			return screen.Closed("the gateway's tools could not be listed")
		}
		provider = offered.ProviderOf(p.Tool)
	}
	return d.Screeners.For(ctx, provider, person, tool.Screened{Database: p.Database, Profile: p.Profile, Effect: p.Effect})
}
