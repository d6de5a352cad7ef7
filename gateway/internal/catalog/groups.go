package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// Groups lists the groups that exist, by name. Those with a Note come last, in their
// providers' order, which counts.
func (c *Catalog) Groups() []tool.Group {
	groups := slices.SortedFunc(maps.Values(c.groups), func(a, b tool.Group) int { return strings.Compare(a.Name, b.Name) })
	groups = slices.DeleteFunc(groups, func(g tool.Group) bool { return g.Note != "" })
	for _, p := range c.parts {
		for _, g := range p.Groups {
			if g.Note != "" && c.groups[g.Name].Note == g.Note {
				groups = append(groups, g)
			}
		}
	}
	return groups
}

// WithIncluded adds the groups that these include, at any depth, and sorts them.
// The admin group stands only for itself here, as it does among scopes.
func (c *Catalog) WithIncluded(groups ...string) []string {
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

// PersonGroups spells out what a person with these groups holds.
func (c *Catalog) PersonGroups(groups []string) []string {
	named := c.WithIncluded(groups...)
	return slices.DeleteFunc(c.Grantable(groups), func(g string) bool { return c.groups[g].ByName && !slices.Contains(named, g) })
}

// Grantable spells out what a person with these groups may hand to an agent.
func (c *Catalog) Grantable(groups []string) []string {
	if slices.Contains(groups, tool.AdminGroup) {
		groups = slices.AppendSeq(slices.Clone(groups), maps.Keys(c.groups))
	}
	return c.WithIncluded(groups...)
}

// AgentGroups spells out an agent's scopes, and splits them by whether its owner
// holds them. A scope that nobody offers opens nothing, so no owner lacks it.
func (c *Catalog) AgentGroups(scopes, ownerGroups []string) (held, ownerLacks []string) {
	owner := c.Grantable(ownerGroups)
	for _, g := range c.WithIncluded(scopes...) {
		if slices.Contains(owner, g) {
			held = append(held, g)
		} else if _, offered := c.groups[g]; offered {
			ownerLacks = append(ownerLacks, g)
		}
	}
	return held, ownerLacks
}

// Sensitive reports whether a group is sensitive, or includes one that is.
func (c *Catalog) Sensitive(group string) bool {
	return slices.ContainsFunc(c.WithIncluded(group), func(g string) bool { return c.groups[g].Sensitive })
}

// Reads reports whether a group gives a read-only agent a tool.
func (c *Catalog) Reads(group string) bool { return len(c.agentView(group, true).Tools) > 0 }

// Writes reports whether a group gives an agent a tool that can change data.
func (c *Catalog) Writes(group string) bool { return c.agentView(group, false).Writes() }

// LeastUseful picks from held the group that an agent starts with: the first, in
// the providers' order, whose tools only read. Failing that, it is the first with
// a tool that reads, or the first at all. It picks no sensitive group, so it may
// return "".
func (c *Catalog) LeastUseful(held []string) string {
	var candidates []string
	for _, p := range c.parts {
		for _, g := range p.Groups {
			if slices.Contains(held, g.Name) && !c.Sensitive(g.Name) {
				candidates = append(candidates, g.Name)
			}
		}
	}
	for _, fits := range []func(string) bool{
		func(g string) bool { return c.Reads(g) && !c.Writes(g) },
		c.Reads,
		func(string) bool { return true },
	} {
		if i := slices.IndexFunc(candidates, fits); i >= 0 {
			return candidates[i]
		}
	}
	return ""
}

func (c *Catalog) agentView(group string, readOnly bool) *View {
	return c.View(tool.Caller{User: "anyone", Credential: "any", Groups: c.WithIncluded(group), ReadOnly: readOnly})
}
