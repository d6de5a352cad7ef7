package console

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/connect"
	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

const homePlans = 5

type homePage struct {
	Admin   bool
	Steps   firstSteps
	URL     string
	Clients []clientSetUp

	Waiting     []*approval.Plan
	MoreWaiting bool
	Contained   []identity.Credential

	// These are for administrators.
	Chart  *callChart
	Check  trail.ChainCheck
	Behind bool
}

// firstSteps says how far a person is on the way to an agent's first call.
type firstSteps struct{ Credential, Client, Call bool }

type clientSetUp struct{ Title, Hint, Snippet string }

func showHome(v *visit) error {
	page := homePage{Admin: v.isAdmin(), URL: v.base() + "/mcp"}
	for _, name := range connect.Clients() {
		var snippet strings.Builder
		if err := connect.Write(&snippet, name, connect.Options{URL: page.URL}); err != nil {
			return err
		}
		page.Clients = append(page.Clients, clientSetUp{connect.Title(name), connect.Hint(name, false), snippet.String()})
	}
	open, err := v.Dispatcher.Plans.Inbox(v.ctx, v.who.Caller, true, homePlans+1)
	if err != nil {
		return err
	}
	page.Waiting, page.MoreWaiting = open[:min(len(open), homePlans)], len(open) > homePlans
	for _, kind := range []identity.Kind{identity.AgentToken, identity.OAuthGrant} {
		live, err := v.liveCredentials(kind, v.user())
		if err != nil {
			return err
		}
		page.Contained = append(page.Contained, slices.DeleteFunc(live, func(c identity.Credential) bool { return c.ContainedBy == "" })...)
	}
	if page.Behind, err = v.catchUp(); err != nil {
		return err
	}
	if page.Steps, err = v.firstSteps(); err != nil {
		return err
	}
	if page.Admin {
		start := v.today().AddDate(0, 0, 1-chartDays)
		counts, err := v.Trail.Counts(v.ctx, start, 24*time.Hour, chartDays)
		if err != nil {
			return err
		}
		page.Chart = drawCalls(start, counts)
		if page.Check, err = v.Trail.LastCheck(v.ctx); err != nil {
			return err
		}
	}
	return v.render(http.StatusOK, "home", page)
}

// firstSteps goes by a person's own agents, and for an administrator by anyone's.
func (v *visit) firstSteps() (steps firstSteps, err error) {
	owner := v.user()
	if v.isAdmin() {
		owner = ""
	}
	agents, err := v.agentsOf(owner)
	if err != nil || len(agents) == 0 {
		return steps, err
	}
	called, err := v.Trail.MayHave(v.ctx, trail.Filter{User: owner, Agents: true, Kinds: trail.CallKinds()})
	if err != nil || called {
		return firstSteps{true, true, true}, err
	}
	opened, err := v.Sessions.AnyOpen(v.ctx, owner)
	connected := opened || slices.ContainsFunc(agents, func(c identity.Credential) bool { return c.Kind == identity.OAuthGrant })
	return firstSteps{Credential: true, Client: connected}, err
}
