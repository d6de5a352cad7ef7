// Package business turns the models that modules declare into tools.
//
// It decides who may do what, with package rights, describes writes for their
// approvers, and marks what the gateway must mask. Package record does the
// reading and writing. No code here knows any one model.
package business

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// A Provider offers the tools of the installed modules.
type Provider struct {
	store *store.Store

	mu     sync.Mutex
	loaded *edition
}

// An edition is what one list of manifests gives.
type edition struct {
	files   []manifest.File
	set     *model.Set
	catalog *tool.Catalog
}

// New returns the provider for the modules in a store.
func New(s *store.Store) *Provider { return &Provider{store: s} }

// Name implements tool.Provider.
func (*Provider) Name() string { return "business" }

// Catalog implements tool.Provider.
func (p *Provider) Catalog(ctx context.Context) (*tool.Catalog, error) {
	e, err := p.load(ctx, p.store)
	if err != nil {
		return nil, err
	}
	return e.catalog, nil
}

// current returns the models that are installed now.
func (p *Provider) current(ctx context.Context, r store.Reader) (*model.Set, error) {
	e, err := p.load(ctx, r)
	if err != nil {
		return nil, err
	}
	return e.set, nil
}

func (p *Provider) load(ctx context.Context, r store.Reader) (*edition, error) {
	installed, err := store.Modules(ctx, r)
	if err != nil {
		return nil, err
	}
	var files []manifest.File
	for _, m := range installed {
		if m.Active && m.Provider == p.Name() {
			files = append(files, manifest.File{Name: m.ID + ".toml", Text: m.Manifest})
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.loaded == nil || !slices.Equal(files, p.loaded.files) {
		set, err := manifest.Load(files)
		if err != nil {
			return nil, fmt.Errorf("load the installed modules: %w", err)
		}
		p.loaded = &edition{files, set, p.catalogOf(set)}
	}
	return p.loaded, nil
}
