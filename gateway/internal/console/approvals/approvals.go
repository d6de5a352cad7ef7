// Package approvals has the pages on which people read plans, and approve or
// reject them. The dispatcher decides who may.
package approvals

import (
	"embed"
	"html/template"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/console/effectview"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
)

//go:embed templates/*.html static
var files embed.FS

// Files has the partial "plan entry", which shows a plan in a list.
func Files() page.Files {
	return page.Files{FS: files, Funcs: template.FuncMap{"stateColour": StateColour}}
}

// Pages serves /approvals.
type Pages struct{ Dispatcher *dispatch.Dispatcher }

// Route adds the pages to r.
func (p Pages) Route(r page.Router) {
	r = r.With(Files(), effectview.Files())
	r.Get("/approvals", page.SignedIn(p.showInbox))
	r.Post("/approvals", page.SignedIn(p.decideSeveral)).Refill(p.showInbox)
	r.Get("/approvals/:id", page.SignedIn(p.showPlan))
	r.Post("/approvals/:id", page.SignedIn(p.decidePlan)).Refill(p.showPlan)
	r.Get("/approvals/:id/rows.csv", page.SignedIn(p.exportRows))
}

// StateColour names the colour of a state in console.css.
func StateColour(state approval.State) string {
	switch state {
	case approval.Approved:
		return "good"
	case approval.Rejected, approval.Failed:
		return "bad"
	case approval.Running, approval.Unknown:
		return "warn"
	default:
		return ""
	}
}
