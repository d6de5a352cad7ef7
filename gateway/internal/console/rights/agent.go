package rights

import (
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

// An Agent is a token or a connected app, with its scopes spelled out as they
// count today.
type Agent struct {
	identity.Credential
	Groups []AgentGroup
}

// An AgentGroup is a scope, or a group that a scope includes.
type AgentGroup struct {
	Name       string
	OwnerLacks bool
}

// Agents describes credentials, in their order.
func Agents(v *page.Visit, ids *identity.Service, credentials []identity.Credential) ([]Agent, error) {
	catalog, err := v.Authority.Catalog(v.Ctx)
	if err != nil {
		return nil, err
	}
	owners := map[string]identity.User{}
	agents := make([]Agent, len(credentials))
	for i, c := range credentials {
		if _, known := owners[c.User]; !known {
			if owners[c.User], err = ids.User(v.Ctx, v.Store, c.User); err != nil {
				return nil, err
			}
		}
		_, ownerLacks := catalog.AgentGroups(c.Scopes, owners[c.User].Groups)
		agents[i].Credential = c
		for _, name := range catalog.WithIncluded(c.Scopes...) {
			agents[i].Groups = append(agents[i].Groups, AgentGroup{name, slices.Contains(ownerLacks, name)})
		}
	}
	return agents, nil
}
