package toolbox

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/internal/toolmanifest"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/manifest"
)

// everyToolRole stands for Toolbox's default toolset.
const everyToolRole = "user"

// A groupSet has the groups of a manifest, in the order in which they were made.
type groupSet struct {
	module string
	groups []*toolmanifest.Group
}

func (s *groupSet) add(role, description string) *toolmanifest.Group {
	role = freeName(role, toolmanifest.MaxName, func(role string) bool {
		return slices.ContainsFunc(s.groups, func(g *toolmanifest.Group) bool { return g.Name == s.module+"."+role })
	})
	g := &toolmanifest.Group{Name: s.module + "." + role, Description: description}
	s.groups = append(s.groups, g)
	return g
}

func include(g, other *toolmanifest.Group) {
	if g != other && !slices.Contains(g.Includes, other.Name) {
		g.Includes = append(g.Includes, other.Name)
	}
}

// assignGroups makes a group of each toolset. A tool has one group, so those of several toolsets
// get one that each of these includes. A tool with a requirement gets one that none includes.
func (c *converter) assignGroups() (groups []toolmanifest.Group, tools []manifest.Tool) {
	set := &groupSet{module: c.ID}
	every := set.add(everyToolRole, "Run every saved query of "+c.ID+" that is not restricted")
	ofToolset, shared := map[string]*toolmanifest.Group{}, map[string]*toolmanifest.Group{}
	sharedGroup := func(role, description string) *toolmanifest.Group {
		if shared[description] == nil {
			shared[description] = set.add(role, description)
		}
		return shared[description]
	}
	for _, t := range c.tools {
		group, toolsets := every, c.toolsetsOf(t.from.name)
		if t.requirement != "" {
			description := "Run the saved queries that needed " + t.requirement
			if len(toolsets) > 0 {
				description += ", of " + namesOf(toolsets)
			}
			group, toolsets = sharedGroup("restricted", description), nil
			c.note(t.from, "its %s is not checked; instead it needs the group %s, which no other includes, so give that only to those who passed", t.requirement, group.Name)
		}
		if len(toolsets) > 1 {
			group = sharedGroup("shared", "Run the saved queries shared by "+namesOf(toolsets))
		}
		for _, toolset := range toolsets {
			if ofToolset[toolset.name] == nil {
				description := cmp.Or(strings.TrimSpace(toolset.field("description").String()), "Run the saved queries of "+toolset.name)
				ofToolset[toolset.name] = set.add(toolset.name, readable(description))
				include(every, ofToolset[toolset.name])
			}
			if len(toolsets) == 1 {
				group = ofToolset[toolset.name]
			}
			include(ofToolset[toolset.name], group)
		}
		t.Group = group.Name
		tools = append(tools, t.Tool)
	}
	for _, r := range c.resources {
		if r.isToolset() && ofToolset[r.name] == nil {
			c.note(r, "gets no group, as it has no tool that is converted and not restricted")
		}
	}
	for _, g := range set.groups {
		groups = append(groups, *g)
	}
	return groups, tools
}

func (c *converter) toolsetsOf(tool string) (toolsets []resource) {
	for _, r := range c.resources {
		if r.isToolset() && slices.Contains(r.members(), tool) {
			toolsets = append(toolsets, r)
		}
	}
	return toolsets
}

func (c *converter) noteToolset(toolset resource) {
	if others := toolset.otherKeys("kind name description tools"); len(others) > 0 {
		c.note(toolset, "its `%s` is not converted, as a group only opens tools", strings.Join(others, "`, `"))
	}
	for _, name := range toolset.members() {
		if !slices.ContainsFunc(c.resources, func(r resource) bool { return r.kind == "tool" && r.name == name }) {
			c.note(toolset, "its member `%s` is left out, as the file has no such tool", name)
		}
	}
}

func namesOf(resources []resource) string {
	names := make([]string, len(resources))
	for i, r := range resources {
		names[i] = readable(r.name)
	}
	return strings.Join(names, ", ")
}
