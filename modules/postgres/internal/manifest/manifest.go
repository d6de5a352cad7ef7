// Package manifest reads the file of a module of saved queries. It gives each tool's
// input schema, and turns a call's arguments into the values to bind. It does no I/O.
package manifest

import (
	"github.com/gatehouse/gatehouse/modules/internal/toolmanifest"
)

// Provider is what such a manifest gives as its provider.
const Provider = "sql"

// A Manifest is the whole file.
type Manifest struct {
	Module toolmanifest.Module `toml:"module"`
	SQL    Place               `toml:"sql,omitempty"`

	// Groups are declared, or else named by a tool.
	Groups []toolmanifest.Group `toml:"group,omitempty"`
	Tools  []Tool               `toml:"tool"`

	source toolmanifest.Source
}

// A Place is where the statements run. No Profile is the base, and no Database the only one.
type Place struct {
	Database string `toml:"database,omitempty"`
	Profile  string `toml:"profile,omitempty"`
}

// Parse gives each fault as "FILE:LINE: reason". CheckStatements finds those of the SQL.
func Parse(file, text string) (*Manifest, error) {
	m := &Manifest{}
	var err error
	if m.source, err = toolmanifest.Decode(file, text, m, allowedKeys); err != nil {
		return nil, err
	}
	c := m.Checker()
	c.CheckModule(&m.Module)
	c.checkTools()
	var groups []string
	for _, t := range m.Tools {
		groups = append(groups, t.Group)
	}
	m.Groups = c.CheckGroups(m.Module, m.Groups, groups)
	return m, c.Err()
}

// NameOf is the name that agents see.
func (m *Manifest) NameOf(t Tool) string { return m.Module.ID + "__" + t.Name }
