package manifest

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/gatehouse/gatehouse/modules/internal/toolmanifest"
)

// A Checker collects what is wrong with a manifest, by line.
type Checker struct {
	*Manifest
	*toolmanifest.Faults
}

// Checker starts with no errors.
func (m *Manifest) Checker() *Checker { return &Checker{m, m.source.Faults()} }

func allowedKeys(key toml.Key) string {
	const parameter = "[[tool.parameter]] takes the texts name, type, description, pattern and attribute, true or false for list and optional, " +
		"the list enum, the numbers min, max, max_length and max_items, and default"
	switch table, _, _ := strings.Cut(strings.Join(key, "."), "."); {
	case table == "module":
		return "[module] takes the texts id, version, provider, name and description, and the table dependencies; profile and database go in [sql]"
	case table == "sql":
		return "[sql] takes the texts profile and database"
	case table == "group":
		return "[[group]] takes the texts name and description, and the list includes"
	case table == "tool" && slices.Contains(key, "parameter"):
		return parameter
	case table == "tool":
		// The decoder doesn't tell a key in an inline parameter from one of its tool.
		return "[[tool]] takes the texts name, description, group and statement, and true or false for approval; " + parameter
	}
	return "the tables are [module], [sql], [[group]], [[tool]] and [[tool.parameter]]"
}
