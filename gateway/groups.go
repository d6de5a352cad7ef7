package gateway

import (
	"context"
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// Groups explains scopes to a program that runs no gateway.
type Groups struct{ catalog *catalog.Catalog }

// LoadGroups asks the providers which groups they offer now.
func LoadGroups(ctx context.Context, providers []tool.Provider) (Groups, error) {
	var all tool.Catalog
	for _, p := range providers {
		offered, err := catalog.Ask(ctx, p)
		if err != nil {
			return Groups{}, fmt.Errorf("ask %s for its groups: %w", p.Name(), err)
		}
		all.Groups = append(all.Groups, offered.Groups...)
	}
	return Groups{catalog.Of("all", &all)}, nil
}

// OfAgent returns the scopes with the groups that they include, and those among
// them that the agent can't use, as its owner doesn't hold them.
func (g Groups) OfAgent(scopes, ownerGroups []string) (given, ownerLacks []string) {
	_, ownerLacks = g.catalog.AgentGroups(scopes, ownerGroups)
	return g.catalog.WithIncluded(scopes...), ownerLacks
}

// withIncluded can't fail, as the tokens that it describes are issued already.
func (g *Gateway) withIncluded(ctx context.Context, groups []string) []string {
	c, err := g.authority.Catalog(ctx)
	if err != nil {
		return groups
	}
	return c.WithIncluded(groups...)
}
