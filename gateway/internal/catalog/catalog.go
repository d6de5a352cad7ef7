// Package catalog merges what the providers offer, checks it, and works out
// which groups and tools each caller has.
package catalog

import (
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gatehouse/gatehouse/gateway/internal/arguments"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A Catalog is everything on offer at one moment. It never changes.
type Catalog struct {
	parts    []part
	complete bool
	groups   map[string]tool.Group
	log      *slog.Logger

	mu      sync.Mutex
	views   map[string]*View
	schemas map[string]*arguments.Schema // by their text, as views mostly share them
}

type part struct {
	provider string
	*tool.Catalog
}

// Of returns the catalog of one provider by itself, which logs nothing.
func Of(provider string, offered *tool.Catalog) *Catalog {
	return merge([]part{{provider, offered}}, true, slog.New(slog.DiscardHandler))
}

func merge(parts []part, complete bool, log *slog.Logger) *Catalog {
	c := &Catalog{parts: parts, complete: complete, log: log, views: map[string]*View{}, schemas: map[string]*arguments.Schema{}}
	c.groups = map[string]tool.Group{tool.AdminGroup: {
		Name: tool.AdminGroup, Description: "Administer Gatehouse and its accounts", Sensitive: true,
	}}
	for _, p := range parts {
		for _, g := range p.Groups {
			if _, taken := c.groups[g.Name]; !taken {
				c.groups[g.Name] = g
			}
		}
	}
	return c
}

// Complete is false if a provider is left out.
func (c *Catalog) Complete() bool { return c.complete }

// Groups lists the groups that exist, by name.
func (c *Catalog) Groups() []tool.Group {
	return slices.SortedFunc(maps.Values(c.groups), func(a, b tool.Group) int { return strings.Compare(a.Name, b.Name) })
}

// PersonGroups spells out what a person with these groups holds.
func (c *Catalog) PersonGroups(groups []string) []string {
	if slices.Contains(groups, tool.AdminGroup) {
		groups = slices.AppendSeq(slices.Clone(groups), maps.Keys(c.groups))
	}
	return c.expand(groups)
}

// AgentGroups spells out what both an agent's scopes and its owner allow. The
// admin group stands only for itself among scopes.
func (c *Catalog) AgentGroups(scopes, ownerGroups []string) []string {
	owner := c.PersonGroups(ownerGroups)
	return slices.DeleteFunc(c.expand(scopes), func(g string) bool { return !slices.Contains(owner, g) })
}

func (c *Catalog) expand(groups []string) []string {
	all := slices.Clone(groups)
	for i := 0; i < len(all); i++ {
		for _, included := range c.groups[all[i]].Includes {
			// No module may make an administrator of its users.
			if included != tool.AdminGroup && !slices.Contains(all, included) {
				all = append(all, included)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
