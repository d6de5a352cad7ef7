package home

import (
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/console/agents"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

// firstSteps says how far a person is on the way to an agent's first call.
type firstSteps struct{ Credential, Client, Call bool }

// loadFirstSteps goes by a person's own agents, and for an administrator by anyone's.
func (p Pages) loadFirstSteps(v *page.Visit) (steps firstSteps, err error) {
	owner := v.User()
	if v.IsAdmin() {
		owner = agents.Everyone
	}
	// A client that connected a moment ago must count.
	if err := v.Authority.SaveUses(v.Ctx); err != nil {
		return steps, err
	}
	live, err := agents.Live(v, p.Identity, owner)
	if err != nil {
		return steps, err
	}
	steps.Call, err = p.Trail.AgentHasCalled(v.Ctx, owner)
	steps.Credential = len(live) > 0
	steps.Client = steps.Credential && steps.Call || slices.ContainsFunc(live, hasClient)
	return steps, err
}

// hasClient holds for any connected app, as a client made it.
func hasClient(c identity.Credential) bool {
	return c.Kind == identity.OAuthGrant || !c.LastUsedAt.IsZero()
}
