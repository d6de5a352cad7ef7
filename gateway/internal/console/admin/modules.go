package admin

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// healthTimeout is how long a server can hold up the page.
const healthTimeout = 3 * time.Second

type modulesPage struct {
	page.FormError
	Installed, Available []listedModule
}

type listedModule struct {
	registry.Module

	// Health is nil unless the module depends on a server.
	Health *tool.Health
}

func (modulesPage) Template() string { return "modules.html" }

func (p Pages) loadModulesPage(v *page.Visit) (*modulesPage, error) {
	modules, err := p.Modules.List(v.Ctx)
	data, health := &modulesPage{}, p.health(v)
	for _, m := range modules {
		if m.State == registry.Installed {
			data.Installed = append(data.Installed, listedModule{m, health[m.ID]})
		} else {
			data.Available = append(data.Available, listedModule{Module: m})
		}
	}
	return data, err
}

// health leaves out a provider that fails, as the page is the way to mend one.
func (p Pages) health(v *page.Visit) map[string]*tool.Health {
	ctx, cancel := context.WithTimeout(v.Ctx, healthTimeout)
	defer cancel()
	byModule := map[string]*tool.Health{}
	for _, checker := range p.HealthCheckers {
		all, err := contract.Guard(func() ([]tool.Health, error) { return checker.Health(ctx) })
		if err != nil {
			v.Log.Error("the health of modules is not shown", "error", err)
		}
		for _, h := range all {
			h.Message = prose.Sentence(h.Message)
			byModule[h.Module] = &h
		}
	}
	return byModule
}

func (p Pages) showModules(v *page.Visit) error {
	data, err := p.loadModulesPage(v)
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, data)
}

// refillModule makes no plan, as that counts as a change.
func refillModule(v *page.Visit) error {
	source, err := sentManifest(v)
	if err != nil {
		return v.RedirectNotDone("/manage/modules")
	}
	return v.Render(http.StatusOK, &manifestPage{Text: source.Text})
}

// A modulePlanPage is what a form asks for, and the plan for it.
type modulePlanPage struct {
	page.FormError
	Action registry.Action
	Source registry.Source
	Plan   registry.Plan
}

func (modulePlanPage) Template() string { return "module_plan.html" }

// A moduleStep is one of a registry.Change.
type moduleStep struct{ Sentence, Code string }

// StepsOf sets each step's code apart.
func (modulePlanPage) StepsOf(change registry.Change) (steps []moduleStep) {
	for _, step := range change.Steps {
		sentence, code, _ := strings.Cut(step, "\n")
		steps = append(steps, moduleStep{sentence, code})
	}
	return steps
}

func (p Pages) planModule(v *page.Visit) error {
	data := &modulePlanPage{Action: registry.Action(v.Field("action")), Source: registry.Source{Name: v.Field("module")}}
	if data.Source.Name == "" {
		var err error
		if data.Source, err = sentManifest(v); err != nil {
			return v.RenderAgain(err, &manifestPage{Text: v.Field("manifest")})
		}
		m, err := p.Modules.Check(v.Ctx, data.Source)
		if err != nil {
			return p.refuseModule(v, data.Source, err)
		}
		data.Action = registry.Install
		if m.State == registry.Installed {
			data.Action = registry.Upgrade
		}
	}
	return p.renderModulePlan(v, http.StatusOK, data)
}

func (p Pages) renderModulePlan(v *page.Visit, status int, data *modulePlanPage) (err error) {
	if data.Plan, err = p.Modules.Plan(tool.WithInstaller(v.Ctx, v.User()), data.Action, data.Source); err != nil {
		return p.refuseModule(v, data.Source, err)
	}
	return v.Render(status, data)
}

func (p Pages) applyModule(v *page.Visit) error {
	data := &modulePlanPage{
		Action: registry.Action(v.Field("action")),
		Source: registry.Source{Name: v.Field("module"), Text: page.UnixLineEnds(v.Field("manifest"))},
	}
	plan, err := p.Modules.Apply(tool.WithInstaller(v.Ctx, v.User()), v.User(), data.Action, data.Source, v.Field("digest"))
	if errors.Is(err, registry.ErrPlanChanged) {
		data.Error = "The plan has changed since you saw it, so nothing was done. This is the plan as it is now."
		return p.renderModulePlan(v, http.StatusConflict, data)
	}
	if err != nil {
		return p.refuseModule(v, data.Source, err)
	}
	notice := []string{"Done:"}
	for _, change := range plan.Changes {
		notice = append(notice, change.String())
	}
	return v.RedirectWithNotice("/manage/modules", strings.Join(notice, " "))
}

// refuseModule shows the registry's reason on the page where the change began.
func (p Pages) refuseModule(v *page.Visit, source registry.Source, refusal error) error {
	if _, ok := errors.AsType[*registry.RefusedError](refusal); !ok {
		return refusal
	}
	if source.Text != "" {
		return v.Render(http.StatusBadRequest, &manifestPage{Text: source.Text, Errors: manifestErrors(source, refusal)})
	}
	data, err := p.loadModulesPage(v)
	if err != nil {
		return err
	}
	data.Error = "Nothing was changed: " + refusal.Error() + "."
	return v.Render(http.StatusBadRequest, data)
}
