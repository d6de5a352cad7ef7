package doctor

import (
	"context"
	"log/slog"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/upstream"
	"github.com/gatehouse/gatehouse/store"
)

// checkUpstreams lists each server's tools, and calls none. It starts and ends a child of its own for each command.
func (e *checker) checkUpstreams(ctx context.Context, st *store.Store) {
	servers := upstream.New(st, e.Getenv, slog.New(slog.DiscardHandler))
	defer servers.Close()
	all, err := servers.Health(ctx)
	if err != nil {
		e.fail("modules", err.Error(), "If the store is damaged, use `gatehouse restore`.")
	}
	for _, h := range all {
		status := map[tool.HealthState]Status{tool.Healthy: OK, tool.Degraded: Warning, tool.Down: Failure}[h.State]
		e.findings = append(e.findings, Finding{"upstream " + h.Module, status, h.Message, h.Remedy})
	}
}
