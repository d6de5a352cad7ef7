package toolmanifest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// The longest names. MaxToolName counts the module's id too.
const (
	MaxName     = 40
	MaxToolName = 64
)

// reservedIDs start the gateway's own groups and tools.
const reservedIDs = "platform sql privacy obop plan user_account"

var namePattern = regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`)

// IsPlain reports whether a name has only lower-case letters, digits and single underscores,
// so that no id and tool can spell another pair's name.
func IsPlain(name string) bool { return namePattern.MatchString(name) }

func isName(name string) bool { return len(name) <= MaxName && IsPlain(name) }

// Module is the table that every manifest has.
type Module struct {
	ID           string            `toml:"id"`
	Version      string            `toml:"version"`
	Provider     string            `toml:"provider"`
	Name         string            `toml:"name,omitempty"`
	Description  string            `toml:"description,omitempty"`
	Dependencies map[string]string `toml:"dependencies,omitempty"`
}

// A Group opens some of the tools.
type Group struct {
	Name        string   `toml:"name"`
	Description string   `toml:"description,omitempty"`
	Includes    []string `toml:"includes,omitempty"`
}

// Offered gives groups as a catalog has them.
func Offered(groups []Group) []tool.Group {
	offered := make([]tool.Group, len(groups))
	for i, g := range groups {
		offered[i] = tool.Group{Name: g.Name, Description: g.Description, Includes: g.Includes}
	}
	return offered
}

// CheckID says why no module can have an id.
func CheckID(id string) error {
	switch {
	case !isName(id):
		return fmt.Errorf("%q is no id: use at most %d lower-case letters, digits and single underscores, starting with a letter", id, MaxName)
	case slices.Contains(strings.Fields(reservedIDs), id):
		return fmt.Errorf("the id `%s` is reserved; choose another", id)
	}
	return nil
}

// CheckModule also gives a module without a name its id.
func (f *Faults) CheckModule(m *Module) {
	if err := CheckID(m.ID); err != nil {
		f.Add("module.id", "%w", err)
	}
	if _, err := semver.StrictNewVersion(m.Version); err != nil {
		f.Add("module.version", "%q is no version; write three numbers, as in 1.0.0", m.Version)
	}
	m.Name = cmp.Or(m.Name, m.ID)
}

// CheckGroups takes the declared groups, and the group of each tool. It returns them all, each with a description.
func (f *Faults) CheckGroups(m Module, groups []Group, ofTools []string) []Group {
	checkName := func(at, name string) {
		if role, own := strings.CutPrefix(name, m.ID+"."); !own || !isName(role) {
			f.Add(at, "%q is no group of this module; write one such as %s.user", name, m.ID)
		}
	}
	declared := map[string]bool{}
	for i, g := range groups {
		at := fmt.Sprint("group.", i, ".name")
		if checkName(at, g.Name); declared[g.Name] {
			f.Add(at, "the group `%s` is declared twice", g.Name)
		}
		declared[g.Name] = true
	}
	for i, name := range ofTools {
		if checkName(fmt.Sprint("tool.", i, ".group"), name); !declared[name] {
			groups, declared[name] = append(groups, Group{Name: name}), true
		}
	}
	for i, g := range groups {
		_, role, _ := strings.Cut(g.Name, ".")
		groups[i].Description = cmp.Or(g.Description, m.Name+": "+role)
		for _, name := range g.Includes {
			if !declared[name] {
				f.Add(fmt.Sprint("group.", i, ".includes"), "%q is no group of this module", name)
			}
		}
	}
	return groups
}
