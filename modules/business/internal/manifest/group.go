package manifest

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

func (u *unit) readGroups() {
	tables := u.root.tables("group")
	for _, t := range tables {
		t.allow("name", "description", "includes")
		t.require("name")
		switch name := t.text("name"); {
		case name == "":
		case !u.ownGroup(name):
			t.fail("name", "%q is no group of this module; write one such as %s.user", name, u.module.ID)
		case hasGroup(u.module, name):
			t.fail("name", "the group `%s` is declared twice", name)
		default:
			u.module.Groups = append(u.module.Groups, tool.Group{Name: name, Description: t.prose("description"), Includes: t.texts("includes")})
		}
	}
	for _, t := range tables {
		for _, name := range t.texts("includes") {
			u.useGroup(t, "includes", name)
		}
	}
}

// group reads an optional key that names a group.
func (u *unit) group(t *table, key string) string {
	name := t.text(key)
	if name != "" {
		u.useGroup(t, key, name)
	}
	return name
}

// useGroup declares a group of the module's own when it is first named.
func (u *unit) useGroup(t *table, key, name string) {
	switch {
	case hasGroup(u.module, name):
	case u.ownGroup(name):
		_, role, _ := strings.Cut(name, ".")
		u.module.Groups = append(u.module.Groups, tool.Group{Name: name, Description: u.module.Name + ": " + role})
	case !slices.ContainsFunc(u.dependencies, func(m *model.Module) bool { return hasGroup(m, name) }):
		t.fail(key, "%q is no group of this module or its dependencies; write one such as %s.user", name, u.module.ID)
	}
}

func (u *unit) ownGroup(name string) bool {
	role, own := strings.CutPrefix(name, u.module.ID+".")
	return own && len(role) <= maxName && namePattern.MatchString(role)
}

func hasGroup(m *model.Module, name string) bool {
	return slices.ContainsFunc(m.Groups, func(g tool.Group) bool { return g.Name == name })
}
