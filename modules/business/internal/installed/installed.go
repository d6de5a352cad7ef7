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
	"github.com/gatehouse/gatehouse/modules/business/internal/schema"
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
func (c *Cache) Models(ctx context.Context, s *store.Store) (*model.Set, error) {
	files, err := manifests(ctx, s)
	if err != nil {
		return nil, err
	}
	if set := c.cached(files); set != nil {
		return set, nil
	}
	set, err := manifest.Load(files)
	if err == nil {
		err = schema.Annotate(ctx, s, set)
	}
	if err != nil {
		return nil, fmt.Errorf("load the installed modules: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.set == nil || !slices.Equal(files, c.files) {
		c.files, c.set = files, set
	}
	return c.set, nil
}

// IsCurrent reports whether a set that Models gave is still the installed one.
func (c *Cache) IsCurrent(ctx context.Context, tx *store.Tx, set *model.Set) (bool, error) {
	files, err := manifests(ctx, tx)
	current := c.cached(files)
	return current != nil && current.Revision == set.Revision, err
}

func (c *Cache) cached(files []manifest.File) *model.Set {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(files, c.files) {
		return nil
	}
	return c.set
}

func manifests(ctx context.Context, r store.Reader) (files []manifest.File, err error) {
	modules, err := store.Modules(ctx, r)
	for _, m := range modules {
		if m.Active && m.Provider == Provider {
			files = append(files, manifest.File{Name: m.ID + ".toml", Text: m.Manifest})
		}
	}
	return files, err
}
