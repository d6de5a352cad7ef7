// Package installed gives the models of the business modules that a store has
// now, for the tools and for an import.
package installed

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/gatehouse/gatehouse/modules/business/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// Provider is the name under which the store keeps business modules.
const Provider = "business"

// A Cache loads the manifests again only when they have changed. The zero value
// is ready, and safe for concurrent use.
type Cache struct {
	mu    sync.Mutex
	files []manifest.File
	set   *model.Set
}

// Models returns the same pointer for as long as the manifests stay the same.
func (c *Cache) Models(ctx context.Context, r store.Reader) (*model.Set, error) {
	modules, err := store.Modules(ctx, r)
	if err != nil {
		return nil, err
	}
	var files []manifest.File
	for _, m := range modules {
		if m.Active && m.Provider == Provider {
			files = append(files, manifest.File{Name: m.ID + ".toml", Text: m.Manifest})
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.set == nil || !slices.Equal(files, c.files) {
		set, err := manifest.Load(files)
		if err != nil {
			return nil, fmt.Errorf("load the installed modules: %w", err)
		}
		c.files, c.set = files, set
	}
	return c.set, nil
}
