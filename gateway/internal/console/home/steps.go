package home

import (
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/console/agents"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

// firstSteps says how far a person is on the way to an agent's first call.
type firstSteps struct{ Credential, Client, Call bool }

// loadFirstSteps goes by a person's own agents, and for an administrator by anyone's.
func (p Pages) loadFirstSteps(v *page.Visit) (steps firstSteps, err error) {
	owner := v.User()
	if v.IsAdmin() {
		owner = ""
	}
	list, err := agents.All(v, p.Identity, owner)
	if err != nil || len(list) == 0 {
		return steps, err
	}
	called, err := p.Trail.MayHave(v.Ctx, trail.Filter{User: owner, Agents: true, Kinds: trail.CallKinds()})
	if err != nil || called {
		return firstSteps{true, true, true}, err
	}
	opened, err := p.Sessions.AnyOpen(v.Ctx, owner)
	connected := opened || slices.ContainsFunc(list, func(c identity.Credential) bool { return c.Kind == identity.OAuthGrant })
	return firstSteps{Credential: true, Client: connected}, err
}
