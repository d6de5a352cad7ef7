package rights

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A GroupChoice is a group with its checkbox. Its Includes and Sensitive take in
// the groups that it includes at any depth.
type GroupChoice struct {
	tool.Group
	Ticked bool

	// IncludedBy has the other choices that include this one.
	IncludedBy []string

	// Asked says that the app asked for it by name.
	Asked bool
}

// IncludesList is Includes as the script reads it.
func (g GroupChoice) IncludesList() string { return strings.Join(g.Includes, " ") }

// Choices makes an unticked choice of each group.
func Choices(c *catalog.Catalog, groups []tool.Group) []GroupChoice {
	choices := make([]GroupChoice, len(groups))
	for i, g := range groups {
		g.Includes = slices.DeleteFunc(c.WithIncluded(g.Name), func(name string) bool { return name == g.Name })
		g.Sensitive = c.Sensitive(g.Name)
		choices[i].Group = g
	}
	for i := range choices {
		for _, other := range choices {
			if slices.Contains(other.Includes, choices[i].Name) {
				choices[i].IncludedBy = append(choices[i].IncludedBy, other.Name)
			}
		}
	}
	return choices
}
