package business

import (
	"context"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/gatehouse/gatehouse/modules/business/internal/bundled"
	"github.com/gatehouse/gatehouse/modules/business/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/schema"
	"github.com/gatehouse/gatehouse/store"
)

// Installer is the registry's host for modules that declare models.
type Installer struct{}

// Bundled has the manifests that come with the program, by module id.
func (Installer) Bundled() map[string]string { return bundled.Files() }

// Defaults names the modules that a new store starts with.
func (Installer) Defaults() []string { return bundled.Defaults() }

// Check loads a manifest with the others, so it also finds what it would break in them.
func (Installer) Check(file, text string, others []store.InstalledModule) error {
	_, err := loadBeside(file, text, others)
	return err
}

// Prefixes has the names of the module's own models.
func (Installer) Prefixes(text string) (names []string, err error) {
	var file struct{ Model []struct{ Name string } }
	err = toml.Unmarshal([]byte(text), &file)
	for _, m := range file.Model {
		names = append(names, m.Name)
	}
	return names, err
}

// Pin fetches nothing: such a module is all in its manifest.
func (Installer) Pin(context.Context, string, string) (string, error) { return "", nil }

// Apply makes the tables fit the module, and returns its steps in words.
func (Installer) Apply(ctx context.Context, tx *store.Tx, file string, was, next store.InstalledModule, others []store.InstalledModule) ([]string, error) {
	set, err := loadBeside(file, next.Manifest, others)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(set.Modules, func(m *model.Module) bool { return m.ID == next.ID })
	return schema.Apply(ctx, tx, set, set.Modules[i], was, next.InstalledAt)
}

func loadBeside(file, text string, others []store.InstalledModule) (*model.Set, error) {
	var files []manifest.File
	for _, m := range others {
		files = append(files, manifest.File{Name: m.ID + " (installed)", Text: m.Manifest})
	}
	return manifest.Load(append(files, manifest.File{Name: file, Text: text}))
}
