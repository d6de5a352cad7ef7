package console

import (
	"errors"
	"net/http"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/registry"
)

type modulesPage struct {
	formError
	Installed, Available []registry.Module
}

func (v *visit) modulesPage() (*modulesPage, error) {
	modules, err := v.Modules.List(v.ctx)
	page := &modulesPage{}
	for _, m := range modules {
		if m.State == registry.Installed {
			page.Installed = append(page.Installed, m)
		} else {
			page.Available = append(page.Available, m)
		}
	}
	return page, err
}

func showModules(v *visit) error {
	page, err := v.modulesPage()
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "manage_modules", page)
}

// A moduleChange is what a form asks for, and the plan for it.
type moduleChange struct {
	formError
	Action registry.Action
	Source registry.Source
	Plan   registry.Plan
}

func planModule(v *visit) error {
	c := &moduleChange{Action: registry.Action(v.field("action")), Source: registry.Source{Name: v.field("module")}}
	if c.Source.Name == "" {
		var err error
		if c.Source, err = v.sentManifest(); err != nil {
			return v.again(err, "manage_manifest", &manifestPage{Text: v.field("manifest")})
		}
		m, err := v.Modules.Check(v.ctx, c.Source)
		if err != nil {
			return v.refuseModule(c.Source, err)
		}
		if c.Action = registry.Install; m.State == registry.Installed {
			c.Action = registry.Upgrade
		}
	}
	return v.showModulePlan(http.StatusOK, c)
}

func (v *visit) showModulePlan(status int, c *moduleChange) (err error) {
	if c.Plan, err = v.Modules.Plan(v.ctx, c.Action, c.Source); err != nil {
		return v.refuseModule(c.Source, err)
	}
	return v.render(status, "manage_plan", c)
}

func applyModule(v *visit) error {
	c := &moduleChange{
		Action: registry.Action(v.field("action")),
		Source: registry.Source{Name: v.field("module"), Text: unixLines(v.field("manifest"))},
	}
	plan, err := v.Modules.Apply(v.ctx, v.user(), c.Action, c.Source, v.field("digest"))
	if errors.Is(err, registry.ErrPlanChanged) {
		c.Error = "The plan has changed since you saw it, so nothing was done. This is the plan as it is now."
		return v.showModulePlan(http.StatusConflict, c)
	}
	if err != nil {
		return v.refuseModule(c.Source, err)
	}
	notice := []string{"Done:"}
	for _, change := range plan.Changes {
		notice = append(notice, change.String())
	}
	return v.done("/manage/modules", strings.Join(notice, " "))
}

// refuseModule shows the registry's reason on the page where the change began.
func (v *visit) refuseModule(source registry.Source, refusal error) error {
	if _, ok := errors.AsType[*registry.RefusedError](refusal); !ok {
		return refusal
	}
	if source.Text != "" {
		return v.render(http.StatusBadRequest, "manage_manifest", &manifestPage{Text: source.Text, Faults: faultsOf(source, refusal)})
	}
	page, err := v.modulesPage()
	if err != nil {
		return err
	}
	page.Error = "Nothing was changed: " + refusal.Error() + "."
	return v.render(http.StatusBadRequest, "manage_modules", page)
}
