// Package home has the console's first page: the steps to a first call, what
// waits for the person, and for administrators a chart of calls.
package home

import (
	"embed"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/connect"
	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/console/agents"
	"github.com/gatehouse/gatehouse/gateway/internal/console/approvals"
	"github.com/gatehouse/gatehouse/gateway/internal/console/auditlog"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

//go:embed templates/*.html static
var files embed.FS

// Pages serves /.
type Pages struct {
	Identity   *identity.Service
	Dispatcher *dispatch.Dispatcher
	Trail      *trail.Trail
}

// Route adds the page to r.
func (p Pages) Route(r page.Router) {
	r = r.With(page.Files{FS: files}, approvals.Files())
	r.Get("/", page.SignedIn(p.showHome))
}

const plansShown = 5

type homePage struct {
	Admin   bool
	Steps   firstSteps
	URL     string
	Clients []clientSetUp

	Waiting     []*approval.Plan
	MoreWaiting bool
	Contained   []identity.Credential

	// These are for administrators.
	Chart    *callChart
	Check    trail.ChainCheck
	Indexing bool
}

func (homePage) Template() string { return "home.html" }

type clientSetUp struct{ Title, Hint, Snippet string }

func (p Pages) showHome(v *page.Visit) error {
	data := homePage{Admin: v.IsAdmin(), URL: v.BaseURL() + "/mcp"}
	for _, name := range connect.Clients() {
		var snippet strings.Builder
		if err := connect.Write(&snippet, name, connect.Options{URL: data.URL}); err != nil {
			return err
		}
		data.Clients = append(data.Clients, clientSetUp{connect.Title(name), connect.Hint(name, false), snippet.String()})
	}
	open, err := approvals.WaitingFor(v, p.Dispatcher, plansShown+1)
	if err != nil {
		return err
	}
	data.Waiting, data.MoreWaiting = open[:min(len(open), plansShown)], len(open) > plansShown
	for _, kind := range []identity.Kind{identity.AgentToken, identity.OAuthGrant} {
		live, err := agents.LiveOfKind(v, p.Identity, kind, v.User())
		if err != nil {
			return err
		}
		data.Contained = append(data.Contained, slices.DeleteFunc(live, func(c identity.Credential) bool { return c.ContainedBy == "" })...)
	}
	if data.Indexing, err = auditlog.CatchUp(v.Ctx, p.Dispatcher, p.Trail); err != nil {
		return err
	}
	if data.Steps, err = p.loadFirstSteps(v); err != nil {
		return err
	}
	if data.Admin {
		start := v.Today().AddDate(0, 0, 1-chartDays)
		counts, err := p.Trail.Counts(v.Ctx, start, 24*time.Hour, chartDays)
		if err != nil {
			return err
		}
		data.Chart = newCallChart(start, counts)
		if data.Check, err = p.Trail.LastCheck(v.Ctx); err != nil {
			return err
		}
	}
	return v.Render(http.StatusOK, data)
}
