package manifest

import (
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
	switch table, _, _ := strings.Cut(strings.Join(key, "."), "."); table {
	case "module":
		return "[module] takes the texts id, version, provider, name and description, and the table dependencies"
	case "upstream":
		if len(key) > 2 && key[1] == "oauth" {
			return "[upstream.oauth] takes the texts client_id, client_secret and issuer, and the lists scopes and hosts"
		}
		return `[upstream] takes the texts url and auth, a timeout such as "45s", the list command, and the tables headers, env and oauth`
	case "group":
		return "[[group]] takes the texts name and description, and the list includes"
	case "tool":
		return "[[tool]] takes the texts name and group, true or false for writes, approval, untrusted and egress, and the lists personal and personal_results"
	}
	return "the tables are [module], [upstream], [[group]] and [[tool]]"
}
