package manifest

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

func (ml *moduleLoader) readGroups() {
	tables := ml.root.tables("group")
	for _, t := range tables {
		t.allow("name", "description", "includes")
		t.require("name")
		switch name := t.text("name"); {
		case name == "":
		case !ml.ownGroup(name):
			t.fail("name", "%q is no group of this module; write one such as %s.user", name, ml.module.ID)
		case hasGroup(ml.module, name):
			t.fail("name", "the group `%s` is declared twice", name)
		default:
			ml.module.Groups = append(ml.module.Groups, tool.Group{Name: name, Description: t.shownText("description"), Includes: t.texts("includes")})
		}
	}
	for _, t := range tables {
		for _, name := range t.texts("includes") {
			ml.useGroup(t, "includes", name)
		}
	}
}

// group reads an optional key that names a group.
func (ml *moduleLoader) group(t *table, key string) string {
	name := t.text(key)
	if name != "" {
		ml.useGroup(t, key, name)
	}
	return name
}

// useGroup declares a group of the module's own when it is first named.
func (ml *moduleLoader) useGroup(t *table, key, name string) {
	switch {
	case hasGroup(ml.module, name):
	case ml.ownGroup(name):
		_, role, _ := strings.Cut(name, ".")
		ml.module.Groups = append(ml.module.Groups, tool.Group{Name: name, Description: ml.module.Name + ": " + role})
	case !slices.ContainsFunc(ml.dependencies, func(m *model.Module) bool { return hasGroup(m, name) }):
		t.fail(key, "%q is no group of this module or its dependencies; write one such as %s.user", name, ml.module.ID)
	}
}

func (ml *moduleLoader) ownGroup(name string) bool {
	role, own := strings.CutPrefix(name, ml.module.ID+".")
	return own && len(role) <= maxName && namePattern.MatchString(role)
}

func hasGroup(m *model.Module, name string) bool {
	return slices.ContainsFunc(m.Groups, func(g tool.Group) bool { return g.Name == name })
}
