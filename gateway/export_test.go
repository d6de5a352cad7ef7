package gateway

import "context"

// Sweep runs now what otherwise runs once a minute.
func (g *Gateway) Sweep(ctx context.Context) error { return g.sweep(ctx) }
