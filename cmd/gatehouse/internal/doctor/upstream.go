package doctor

import (
	"context"

	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/modules/upstream"
	"github.com/gatehouse/gatehouse/store"
)

// checkUpstreams lists each server's tools, as an upgrade would, and calls none.
func (e *checker) checkUpstreams(ctx context.Context, st *store.Store) {
	modules, err := store.Modules(ctx, st)
	if err != nil {
		e.fail("modules", err.Error(), "If the store is damaged, use `gatehouse restore`.")
		return
	}
	installer := upstream.Installer{Getenv: e.Getenv, CheckSchema: registry.CheckSchema}
	for _, m := range modules {
		if !m.Active || m.Provider != upstream.Name {
			continue
		}
		check := "upstream " + m.ID
		switch pinned, err := installer.Pin(ctx, m.ID, m.Manifest); {
		case err != nil:
			e.fail(check, err.Error(), "Mend the server or its variables, or run `gatehouse module upgrade` with a corrected manifest.")
		case pinned != m.Pinned:
			e.warn(check, "a tool has changed since it was installed, and will not be called", "Review and accept it with `gatehouse module upgrade`.")
		default:
			e.pass(check, "it answers, and its tools are as they were installed")
		}
	}
}
