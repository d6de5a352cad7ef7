package policypages

import (
	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/console/agents"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

// A heldGroup has the active people who hold it, and the number of live agents that do.
type heldGroup struct {
	Name   string
	People []string
	Agents int
}

func (p Pages) holders(v *page.Visit, names []string) ([]heldGroup, error) {
	offered, err := v.Authority.Catalog(v.Ctx)
	if err != nil {
		return nil, err
	}
	users, err := p.activeUsers(v)
	if err != nil {
		return nil, err
	}
	live, err := agents.Live(v, p.Identity, agents.Everyone)
	if err != nil {
		return nil, err
	}
	credentials := map[string][]identity.Credential{}
	for _, c := range live {
		credentials[c.User] = append(credentials[c.User], c)
	}
	groups := make([]heldGroup, len(names))
	for i, name := range names {
		groups[i].Name = name
	}
	for _, u := range users {
		// The zero credential stands for the person.
		for _, c := range append([]identity.Credential{{}}, credentials[u.Name]...) {
			caller := access.CallerOf(offered, u, c)
			for i := range groups {
				switch g := &groups[i]; {
				case !caller.Holds(g.Name):
				case caller.IsAgent():
					g.Agents++
				default:
					g.People = append(g.People, u.Name)
				}
			}
		}
	}
	return groups, nil
}
