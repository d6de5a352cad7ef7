// Package bundled holds the manifests of the bundled modules. They use nothing
// that another author's module can't.
package bundled

import (
	"embed"
	"strings"
)

//go:embed *.toml
var manifests embed.FS

// Files gives the text of each manifest, by module id.
func Files() map[string]string {
	// Reading what is embedded can't fail.
	entries, _ := manifests.ReadDir(".")
	files := make(map[string]string, len(entries))
	for _, entry := range entries {
		text, _ := manifests.ReadFile(entry.Name())
		files[strings.TrimSuffix(entry.Name(), ".toml")] = string(text)
	}
	return files
}

// Defaults names the modules that a new store starts with.
func Defaults() []string { return []string{"base", "product", "crm", "sales", "invoicing"} }
