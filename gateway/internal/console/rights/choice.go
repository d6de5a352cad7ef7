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

	// Chooses says that the first such tick under its Note decides which rules apply.
	Chooses bool

	// Singly keeps All from ticking it: the person may hand it over, but doesn't hold it.
	Singly bool
}

// GroupChoices are all those of one form.
type GroupChoices []GroupChoice

// A Section has the choices that share a Note.
type Section struct {
	Note    string
	Choices []GroupChoice
}

// Sections come in the order of their first choices.
func (all GroupChoices) Sections() (sections []Section) {
	for _, g := range all {
		i := slices.IndexFunc(sections, func(s Section) bool { return s.Note == g.Note })
		if i < 0 {
			i, sections = len(sections), append(sections, Section{Note: g.Note})
		}
		sections[i].Choices = append(sections[i].Choices, g)
	}
	return sections
}

// HasByName reports whether a group is on offer that an administrator doesn't simply have.
func (all GroupChoices) HasByName() bool {
	return slices.ContainsFunc(all, func(g GroupChoice) bool { return g.ByName })
}

// IncludesList is Includes as the script reads it.
func (g GroupChoice) IncludesList() string { return strings.Join(g.Includes, " ") }

// Choices makes an unticked choice of each group.
func Choices(c *catalog.Catalog, groups []tool.Group) GroupChoices {
	choices := make(GroupChoices, len(groups))
	for i, g := range groups {
		g.Includes = slices.DeleteFunc(c.WithIncluded(g.Name), func(name string) bool { return name == g.Name })
		g.Sensitive = c.Sensitive(g.Name)
		choices[i] = GroupChoice{Group: g, Chooses: g.Note != "" && c.Reads(g.Name)}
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
