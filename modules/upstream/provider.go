// Package upstream puts other MCP servers behind the gateway.
//
// Installer pins the definitions of a server's tools in the store. Provider
// offers them from there, so listing tools never waits for a server. Each call
// first compares the server's definitions with the pins, and withdraws what differs.
package upstream

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/internal/toolmanifest"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/remote"
	"github.com/gatehouse/gatehouse/store"
)

// Name is what a manifest gives as its provider.
const Name = "mcp"

// A Provider offers the tools of the installed upstream modules.
type Provider struct {
	store  *store.Store
	getenv func(string) string
	log    *slog.Logger

	mu      sync.Mutex
	rows    []store.InstalledModule
	modules map[string]*module
	catalog *tool.Catalog
}

// A module is one installed row, ready for calls.
type module struct {
	*manifest.Manifest
	store  *store.Store
	log    *slog.Logger
	row    store.InstalledModule
	pinned pins

	// inputs are by the tools' upstream names.
	inputs map[string]offeredInput

	// server is nil if this process lacks a variable, which unusable then names.
	server   remote.Server
	unusable error
}

// New returns the provider for the modules in a store. getenv fills in their headers.
func New(s *store.Store, getenv func(string) string, log *slog.Logger) *Provider {
	return &Provider{store: s, getenv: getenv, log: log, catalog: &tool.Catalog{}}
}

// Name implements tool.Provider.
func (*Provider) Name() string { return Name }

// Catalog implements tool.Provider. It asks no server.
func (p *Provider) Catalog(ctx context.Context) (*tool.Catalog, error) {
	p.mu.Lock() // before the read, or a sweep could put older rows back
	defer p.mu.Unlock()
	rows, err := store.Modules(ctx, p.store)
	if err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(rows, func(row store.InstalledModule) bool { return !row.Active || row.Provider != Name })
	if slices.Equal(rows, p.rows) {
		return p.catalog, nil
	}
	before := p.modules
	p.rows, p.modules, p.catalog = rows, map[string]*module{}, &tool.Catalog{}
	for _, row := range rows {
		m := before[row.ID]
		if m != nil && m.row == row {
			delete(before, row.ID)
		} else if m, err = p.load(row); err != nil {
			p.log.Error("a module is left out until it is upgraded", "module", row.ID, "error", err)
			continue
		}
		p.modules[row.ID] = m
		m.offer(p.catalog)
	}
	for _, m := range before {
		if m.server != nil {
			m.server.Retire()
		}
	}
	return p.catalog, nil
}

func (p *Provider) load(row store.InstalledModule) (m *module, err error) {
	m = &module{store: p.store, log: p.log, row: row}
	if m.Manifest, m.pinned, err = read(row); err != nil {
		return nil, err
	}
	m.inputs = map[string]offeredInput{}
	for _, t := range m.Tools {
		if m.inputs[t.Name], err = offerInput(m.pinned[t.Name].Input, t.Personal); err != nil {
			return nil, fmt.Errorf("its tool %s: %w", t.Name, err)
		}
	}
	if m.server, m.unusable = dial(m.Manifest, p.getenv); m.unusable != nil {
		p.log.Error("the tools of a module will fail", "module", row.ID, "error", m.unusable)
	}
	return m, nil
}

func (m *module) offer(catalog *tool.Catalog) {
	catalog.Groups = append(catalog.Groups, toolmanifest.Offered(m.Groups)...)
	for _, t := range m.Tools {
		if pinned := m.pinned[t.Name]; !pinned.Withdrawn {
			catalog.Tools = append(catalog.Tools, proxiedTool{m, t, pinned, m.inputs[t.Name]}.tool())
		}
	}
}

// eachServer runs work on all usable modules at once, and waits.
func (p *Provider) eachServer(work func(*module)) {
	p.mu.Lock()
	modules := slices.Collect(maps.Values(p.modules))
	p.mu.Unlock()
	var running sync.WaitGroup
	for _, m := range modules {
		if m.server != nil {
			running.Go(func() { work(m) })
		}
	}
	running.Wait()
}

// Close ends the sessions. Call it once no call is running.
func (p *Provider) Close() { p.eachServer(func(m *module) { m.server.Close() }) }
