// Package auditlog has the pages on which administrators search, read, export
// and verify the audit log. Package trail does the searching.
package auditlog

import (
	"context"
	"embed"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

//go:embed templates/*.html static
var files embed.FS

// catchUpTimeout is spent only if the summary is far behind, as after an upgrade.
const catchUpTimeout = 2 * time.Second

// Pages serves /audit.
type Pages struct {
	Identity   *identity.Service
	Dispatcher *dispatch.Dispatcher
	Trail      *trail.Trail
}

// Route adds the pages to r.
func (p Pages) Route(r page.Router) {
	r = r.With(page.Files{FS: files})
	r.Get("/audit", page.AdminOnly(p.showList))
	r.Get("/audit/rows/:id", page.AdminOnly(p.showDetail))
	r.Get("/audit/export", page.AdminOnly(p.exportCSV))
	r.Post("/audit/check", page.AdminOnly(p.verifyChain))
}

// CatchUp goes before a search, and reports whether that will miss the newest rows.
func CatchUp(ctx context.Context, d *dispatch.Dispatcher, t *trail.Trail) (behind bool, err error) {
	// The outcome of a read may still be queued. What is on disk is worth showing without it.
	_ = d.Audit.Flush()
	if err := d.Plans.EndLapsed(ctx); err != nil {
		return false, err
	}
	done, err := t.CatchUp(ctx, catchUpTimeout)
	return !done, err
}
