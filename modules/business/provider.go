// Package business turns the models that modules declare into tools, and imports
// CSV files into them. No code here knows any one model.
//
// This package is only the way in: internal/commands has the tools, and
// internal/importer the import.
package business

import (
	"context"
	"errors"
	"sync"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/commands"
	"github.com/gatehouse/gatehouse/modules/business/internal/idempotency"
	"github.com/gatehouse/gatehouse/modules/business/internal/importer"
	"github.com/gatehouse/gatehouse/modules/business/internal/installed"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// A Provider offers the tools of the installed modules.
type Provider struct {
	store     *store.Store
	installed *installed.Cache

	// catalog has the tools of set.
	mu      sync.Mutex
	set     *model.Set
	catalog *tool.Catalog
}

// New returns the provider for the modules in a store.
func New(s *store.Store) *Provider { return &Provider{store: s, installed: new(installed.Cache)} }

// Name implements tool.Provider.
func (*Provider) Name() string { return installed.Provider }

// Catalog implements tool.Provider.
func (p *Provider) Catalog(ctx context.Context) (*tool.Catalog, error) {
	set, err := p.installed.Models(ctx, p.store)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if set != p.set {
		p.set, p.catalog = set, commands.Catalog(p.store, p.installed, set)
	}
	return p.catalog, nil
}

// PrepareUndo implements tool.Undoer.
func (p *Provider) PrepareUndo(ctx context.Context, person tool.Caller, images []byte) (tool.Step, error) {
	return commands.PrepareUndo(ctx, p.store, p.installed, person, images)
}

// Committed implements tool.Undoer. No write leaves the store, so none is ever in doubt.
func (*Provider) Committed(context.Context, []byte, string) (bool, error) {
	return false, errors.New("a business write commits with its journal entry, and has no transaction to ask about")
}

// Sweep deletes old idempotency keys, and the records of abandoned imports.
func (p *Provider) Sweep(ctx context.Context) error {
	err := p.store.Write(ctx, func(tx *store.Tx) error { return idempotency.Expire(ctx, tx, p.store.Now()) })
	if err != nil {
		return err
	}
	return importer.New(p.store, p.installed).Sweep(ctx)
}
