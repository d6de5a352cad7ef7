// Package rewind has an agent's page: what it has changed since a time, and the
// form that undoes all of that. The dispatcher decides who may undo what.
package rewind

import (
	"embed"
	"html/template"
	"net/http"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/console/agents"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/console/writeview"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

//go:embed templates/*.html static
var files embed.FS

// Pages serves /agents.
type Pages struct {
	Identity   *identity.Service
	Dispatcher *dispatch.Dispatcher
	Trail      *trail.Trail
}

// Route adds the pages to r.
func (p Pages) Route(r page.Router) {
	r = r.With(page.Files{FS: files, Funcs: template.FuncMap{
		"sentence": prose.Sentence,
		"toSecond": func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") },
	}}, writeview.Files())
	r.Get("/agents", page.SignedIn(p.showAgents))
	r.Get("/agents/:id", page.SignedIn(p.showAgent))
	r.Post("/agents/:id", page.SignedIn(p.rewind))
}

type agent struct {
	identity.Credential
	Ended     bool
	LastWrite time.Time
}

func newAgent(v *page.Visit, c identity.Credential) agent {
	return agent{Credential: c, Ended: !c.RevokedAt.IsZero() || !v.Store.Now().Before(c.ExpiresAt)}
}

// maySee admits an administrator, the owner, and whoever could have approved one of its writes.
func (p Pages) maySee(v *page.Visit, c identity.Credential) (bool, error) {
	if v.IsAdmin() || c.User == v.User() {
		return true, nil
	}
	return p.Dispatcher.Journal.HasWriteFor(v.Ctx, c.ID, v.Principal.Caller.Groups)
}

func (p Pages) findAgent(v *page.Visit) (agent, error) {
	all, err := agents.All(v, p.Identity, agents.Everyone)
	if err != nil {
		return agent{}, err
	}
	if i := slices.IndexFunc(all, func(c identity.Credential) bool { return c.ID == v.Request.PathValue("id") }); i >= 0 {
		if visible, err := p.maySee(v, all[i]); visible || err != nil {
			return newAgent(v, all[i]), err
		}
	}
	return agent{}, page.NewError(http.StatusNotFound, "There is no such agent, or it has made no write that you could have approved.")
}

type agentsPage struct{ Agents []agent }

func (agentsPage) Template() string { return "agents.html" }

// showAgents lists those that have written, ended ones too, the latest first.
func (p Pages) showAgents(v *page.Visit) error {
	all, err := agents.All(v, p.Identity, agents.Everyone)
	if err != nil {
		return err
	}
	var data agentsPage
	for _, c := range all {
		a := newAgent(v, c)
		if a.LastWrite, err = p.Dispatcher.Journal.LastWrite(v.Ctx, c.ID); err != nil {
			return err
		} else if a.LastWrite.IsZero() {
			continue
		}
		if visible, err := p.maySee(v, c); err != nil {
			return err
		} else if visible {
			data.Agents = append(data.Agents, a)
		}
	}
	slices.SortStableFunc(data.Agents, func(a, b agent) int { return b.LastWrite.Compare(a.LastWrite) })
	return v.Render(http.StatusOK, data)
}
