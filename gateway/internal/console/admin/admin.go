// Package admin has the administrators' pages: users, everyone's agents and modules.
package admin

import (
	"embed"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/console/rights"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

//go:embed templates/*.html static
var files embed.FS

// Files has the partials "admin head", "admin heading" and "admin error", for the section's other pages.
func Files() page.Files { return page.Files{FS: files} }

// Pages serves /manage, as /admin is for the operator's token alone.
type Pages struct {
	Identity   *identity.Service
	Dispatcher *dispatch.Dispatcher
	Modules    *registry.Registry

	HealthCheckers []tool.HealthChecker

	// MappedAttributes are those that a team sign-in overwrites.
	MappedAttributes []string
}

// Route adds the pages to r.
func (p Pages) Route(r page.Router) {
	r = r.With(page.Files{FS: files}, rights.Files())
	recent := func(h page.Handler) page.Handler { return page.AdminOnly(page.RecentSignIn(h)) }

	r.Get("/manage", page.AdminOnly(p.showUsers))
	r.Get("/manage/new-user", recent(showNewUser))
	r.Post("/manage/new-user", recent(p.addUser)).Refill(recent(showNewUser))
	r.Get("/manage/users/:name", page.AdminOnly(p.showUser))
	r.Post("/manage/users/:name", recent(p.setGroups)).Refill(recent(p.refillGroups))
	r.Post("/manage/users/:name/attributes", recent(p.setAttributes)).Refill(recent(p.refillAttributes))
	r.Post("/manage/users/:name/disable", recent(p.changeState("disable", "is disabled, and so are their agents.")))
	r.Post("/manage/users/:name/enable", recent(p.changeState("enable", "is enabled.")))
	r.Get("/manage/users/:name/offboard", recent(p.showOffboard))
	r.Post("/manage/users/:name/offboard", recent(p.offboard))
	r.Get("/manage/users/:name/reset", recent(p.showReset))
	r.Post("/manage/users/:name/reset", recent(p.resetSignIn))

	// Stopping an agent only takes rights away, and must not wait for a sign-in.
	r.Get("/manage/agents", page.AdminOnly(p.showAgents))
	r.Post("/manage/agents/revoke", page.AdminOnly(p.revokeAgent))
	r.Post("/manage/agents/containment", recent(p.clearContainment))

	r.Get("/manage/budgets", page.AdminOnly(p.showBudgets))
	r.Post("/manage/budgets/reset", recent(p.resetBudget))

	// Even a plan is a change here: making one may call the server that a
	// manifest names, with secrets from the gateway's environment.
	r.Get("/manage/modules", page.AdminOnly(p.showModules))
	r.Get("/manage/modules/new", recent(editManifest))
	r.Post("/manage/modules/new", recent(editManifest)).Refill(recent(editManifest))
	r.Post("/manage/modules/plan", recent(p.planModule)).Refill(recent(refillModule))
	r.Post("/manage/modules/apply", recent(p.applyModule)).Refill(recent(refillModule))
}

// writeAsAdmin checks the right again where it can't be lost before the commit.
func (p Pages) writeAsAdmin(v *page.Visit, change func(*store.Tx) error) error {
	return v.WriteStore(func(tx *store.Tx) error {
		if err := p.Identity.RequireAdmin(v.Ctx, tx, v.User()); err != nil {
			return err
		}
		return change(tx)
	})
}
