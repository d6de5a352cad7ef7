package gateway

import (
	"context"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/memory"
)

// Sweep runs now what otherwise runs once a minute.
func (g *Gateway) Sweep(ctx context.Context) error { return g.sweep(ctx) }

// WaitForMemory holds for the handlers that are made after it. It returns the credentials' budget.
func (g *Gateway) WaitForMemory(patience time.Duration) *memory.Budget {
	limits := memory.ForCredentials()
	limits.Wait = patience
	g.memory = memory.New(limits, g.metrics.MemoryWaits, g.metrics.MemoryRefusals)
	return g.memory
}
