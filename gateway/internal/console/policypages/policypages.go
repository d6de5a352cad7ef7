// Package policypages has the administrators' pages on the SQL policy: its profiles
// and their tables, its history, and trying a statement.
package policypages

import (
	"embed"
	"errors"
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/console/admin"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

//go:embed templates/*.html static
var files embed.FS

// Pages serves /manage/policy.
type Pages struct {
	Identity   *identity.Service
	Dispatcher *dispatch.Dispatcher
	Trail      *trail.Trail

	// Tester is nil without a provider of SQL tools.
	Tester tool.PolicyTester
}

// Route adds the pages to r.
func (p Pages) Route(r page.Router) {
	r = r.With(page.Files{FS: files}, admin.Files())
	r.Get("/manage/policy/tables", page.AdminOnly(p.showTables))
	r.Get("/manage/policy/history", page.AdminOnly(p.showHistory))
	r.Get("/manage/policy", page.AdminOnly(p.tryStatement))
	r.Post("/manage/policy", page.AdminOnly(p.tryStatement)).Refill(page.AdminOnly(p.tryStatement))
}

// render shows a provider's refusal on the page.
func render(v *page.Visit, data page.Form, err error) error {
	if refused, ok := errors.AsType[*tool.Error](err); ok {
		data.SetError(prose.Sentence(refused.Message))
		if refused.Class == tool.ClassUnavailable {
			return v.Render(http.StatusServiceUnavailable, data)
		}
		return v.Render(http.StatusBadRequest, data)
	} else if err != nil {
		return v.RenderAgain(err, data)
	}
	return v.Render(http.StatusOK, data)
}
