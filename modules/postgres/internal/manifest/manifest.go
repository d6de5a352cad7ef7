// Package manifest reads the file of a module of saved queries. It gives each tool's
// input schema, and turns a call's arguments into the values to bind. It does no I/O.
package manifest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/gatehouse/gatehouse/gateway/tool/tomlfile"
)

// Provider is what such a manifest gives as its provider.
const Provider = "sql"

// The longest names. MaxToolName counts the module's id too.
const (
	MaxName     = 40
	MaxToolName = 64
)

// reservedIDs start the gateway's own groups and tools.
const reservedIDs = "platform sql privacy obop plan user_account"

// With single underscores only, no id and tool can spell another pair's name.
var namePattern = regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`)

// A Manifest is the whole file.
type Manifest struct {
	Module Module `toml:"module"`
	SQL    Place  `toml:"sql,omitempty"`

	// Groups are declared, or else named by a tool.
	Groups []Group `toml:"group,omitempty"`
	Tools  []Tool  `toml:"tool"`

	file string
	root *tomlfile.Position
}

// Module is the table that every manifest has.
type Module struct {
	ID           string            `toml:"id"`
	Version      string            `toml:"version"`
	Provider     string            `toml:"provider"`
	Name         string            `toml:"name,omitempty"`
	Description  string            `toml:"description,omitempty"`
	Dependencies map[string]string `toml:"dependencies,omitempty"`
}

// A Place is where the statements run. No Profile is the base, and no Database the only one.
type Place struct {
	Database string `toml:"database,omitempty"`
	Profile  string `toml:"profile,omitempty"`
}

// A Group opens some of the tools.
type Group struct {
	Name        string   `toml:"name"`
	Description string   `toml:"description,omitempty"`
	Includes    []string `toml:"includes,omitempty"`
}

// Parse gives each fault as "FILE:LINE: reason". CheckStatements finds those of the SQL.
func Parse(file, text string) (*Manifest, error) {
	m := &Manifest{file: file}
	if err := m.decode(text); err != nil {
		return nil, err
	}
	c := m.Checker()
	c.checkModule()
	c.checkTools()
	c.checkGroups()
	return m, c.Err()
}

// NameOf is the name that agents see.
func (m *Manifest) NameOf(t Tool) string { return m.Module.ID + "__" + t.Name }

func isName(name string) bool { return len(name) <= MaxName && namePattern.MatchString(name) }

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

func (c *Checker) checkModule() {
	if err := CheckID(c.Module.ID); err != nil {
		c.Add("module.id", "%w", err)
	}
	if _, err := semver.StrictNewVersion(c.Module.Version); err != nil {
		c.Add("module.version", "%q is no version; write three numbers, as in 1.0.0", c.Module.Version)
	}
	c.Module.Name = cmp.Or(c.Module.Name, c.Module.ID)
}

// checkGroups also declares the groups that tools only name.
func (c *Checker) checkGroups() {
	declared := map[string]bool{}
	for i, g := range c.Groups {
		at := fmt.Sprint("group.", i, ".name")
		if c.checkGroupName(at, g.Name); declared[g.Name] {
			c.Add(at, "the group `%s` is declared twice", g.Name)
		}
		declared[g.Name] = true
	}
	for _, t := range c.Tools {
		if !declared[t.Group] {
			c.Groups, declared[t.Group] = append(c.Groups, Group{Name: t.Group}), true
		}
	}
	for i, g := range c.Groups {
		_, role, _ := strings.Cut(g.Name, ".")
		c.Groups[i].Description = cmp.Or(g.Description, c.Module.Name+": "+role)
		for _, name := range g.Includes {
			if !declared[name] {
				c.Add(fmt.Sprint("group.", i, ".includes"), "%q is no group of this module", name)
			}
		}
	}
}

func (c *Checker) checkGroupName(at, name string) {
	if role, own := strings.CutPrefix(name, c.Module.ID+"."); !own || !isName(role) {
		c.Add(at, "%q is no group of this module; write one such as %s.user", name, c.Module.ID)
	}
}
