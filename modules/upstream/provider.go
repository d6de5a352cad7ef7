// Package upstream puts other MCP servers behind the gateway.
//
// Installer pins the definitions of a server's tools in the store. Provider
// offers them from there, so listing tools never waits for a server. Each call
// first compares the server's definitions with the pins, and withdraws what differs.
// A server is reached by HTTP or as a child process with the manifest's credentials,
// or else through each person's own connection.
package upstream

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/internal/toolmanifest"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/manifest"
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

	// damaged are the installed modules that can't be read.
	damaged []tool.Health

	// closing has the child processes that are being stopped.
	closing sync.WaitGroup

	refreshing sync.WaitGroup

	// stopWatching is set once a module has a child process.
	stopWatching func()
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

	// reach is empty if this process lacks a variable, which unusable then names.
	reach
	unusable error
}

// New returns the provider for the modules in a store. getenv has their variables, and GATEHOUSE_UPSTREAM_COMMANDS.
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
	p.rows, p.modules, p.catalog, p.damaged = rows, map[string]*module{}, &tool.Catalog{}, nil
	for _, row := range rows {
		m, err := p.load(row)
		if err != nil {
			p.log.Error("a module is left out until it is upgraded", "module", row.ID, "error", err)
			p.damaged = append(p.damaged, tool.Health{
				Module: row.ID, State: tool.Down, Message: err.Error(), Remedy: "Run `gatehouse module upgrade` with a corrected manifest.",
			})
			continue
		}
		// A withdrawal keeps the sessions and the child. An upgrade starts them anew.
		if old := before[row.ID]; old != nil && old.row.Manifest == row.Manifest && old.row.InstalledAt.Equal(row.InstalledAt) {
			m.reach, m.unusable = old.reach, old.unusable
			delete(before, row.ID)
		} else if m.reach, m.unusable = newReach(m.Manifest, p.store, p.getenv, p.log, &p.refreshing); m.unusable != nil {
			p.log.Error("the tools of a module will fail", "module", row.ID, "error", m.unusable)
		} else if m.Upstream.Command != nil && p.stopWatching == nil {
			p.stopWatching = p.watchModules()
		}
		p.modules[row.ID] = m
		m.offer(p.catalog)
	}
	for _, m := range before {
		if m.retire(); m.Upstream.Command != nil {
			p.closing.Go(m.close)
		}
	}
	return p.catalog, nil
}

// current returns the modules as the store has them now, by id.
func (p *Provider) current(ctx context.Context) ([]*module, error) {
	if _, err := p.Catalog(ctx); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.SortedFunc(maps.Values(p.modules), func(a, b *module) int { return strings.Compare(a.row.ID, b.row.ID) }), nil
}

func (p *Provider) load(row store.InstalledModule) (m *module, err error) {
	m = &module{store: p.store, log: p.log, row: row}
	if m.Manifest, m.pinned, err = read(row); err != nil {
		return nil, err
	}
	m.inputs = map[string]offeredInput{}
	for _, t := range m.Tools {
		if _, pinned := m.pinned[t.Name]; !pinned {
			continue
		}
		if m.inputs[t.Name], err = offerInput(m.pinned[t.Name].Input, t.Personal); err != nil {
			return nil, fmt.Errorf("its tool %s: %w", t.Name, err)
		}
	}
	return m, nil
}

func (m *module) offer(catalog *tool.Catalog) {
	catalog.Groups = append(catalog.Groups, toolmanifest.Offered(m.Groups)...)
	for _, t := range m.Tools {
		if pinned, ok := m.pinned[t.Name]; ok && !pinned.Withdrawn {
			catalog.Tools = append(catalog.Tools, proxiedTool{m, t, pinned, m.inputs[t.Name]}.tool())
		}
	}
}

// Close ends the sessions and the child processes. Call it once no call is running.
func (p *Provider) Close() {
	p.mu.Lock()
	stopWatching := p.stopWatching
	p.mu.Unlock()
	if stopWatching != nil {
		stopWatching()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.modules {
		p.closing.Go(m.close)
	}
	p.closing.Wait()
	p.refreshing.Wait()
}
