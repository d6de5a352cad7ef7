// Package postgres provides the SQL tools: query, write, describe_schema, list_tables,
// describe_table and list_databases, and those of the installed modules of saved queries.
//
// Package policy decides about each statement, on a snapshot from
// internal/catalog, and internal/pgexec runs it. The policy itself lives in the
// store, so that every process of a team enforces the same one.
//
// What operators use to look at a database or a policy is in internal/inspect,
// propose, dryrun and admin, and only exported from here.
package postgres

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/store"
)

// Config says which databases to offer. With neither URL nor PolicyFile, there
// are no SQL tools.
type Config struct {
	// URL is the database of a policy that has no `databases:` list.
	URL string

	PolicyFile string

	// ApplyFile stores PolicyFile as the team's policy, if it differs from the
	// file applied last. Otherwise the file counts only while none is stored.
	// It marks the server, which also reads a large catalog ahead of describe_schema.
	ApplyFile bool

	// Tenant is the one that tenant scope requires. It is recorded with every call.
	Tenant string

	// Getenv expands ${NAME} in a policy's URLs. The default is os.Getenv.
	Getenv func(string) string

	// Log defaults to slog.Default().
	Log *slog.Logger
}

// A Provider offers the SQL tools. It is safe for concurrent use.
type Provider struct {
	store *store.Store
	cfg   Config

	// own is the policy while the store has none.
	own *policy.File

	// swapping orders the changes of current.
	swapping sync.Mutex
	current  atomic.Pointer[activePolicy]

	// stopPreparing is guarded by swapping. It is nil unless this is a server that has started and is not closed.
	stopPreparing context.CancelFunc
	preparing     sync.WaitGroup

	saved savedCatalog
}

// New loads the policy. A database may be down.
func New(ctx context.Context, st *store.Store, cfg Config) (*Provider, error) {
	if cfg.Getenv == nil {
		cfg.Getenv = os.Getenv
	}
	if cfg.Log == nil {
		cfg.Log = slog.Default()
	}
	p := &Provider{store: st, cfg: cfg, own: policy.Default()}
	p.current.Store(p.newActivePolicy(nil, nil))
	if cfg.PolicyFile != "" {
		if err := p.loadFile(ctx); err != nil {
			return nil, fmt.Errorf("policy file %s: %w", cfg.PolicyFile, err)
		}
	}
	a, err := p.refresh(ctx)
	if err != nil {
		return nil, err
	}
	if a.fault != nil {
		return nil, a.fault
	}
	p.checkPolicy(ctx)
	if cfg.ApplyFile {
		// This comes last, so that it neither slows the start nor outlives one that fails.
		p.swapping.Lock()
		defer p.swapping.Unlock()
		p.stopPreparing = func() {}
		p.prepareSchemas()
	}
	return p, nil
}

func (p *Provider) loadFile(ctx context.Context) error {
	text, err := os.ReadFile(p.cfg.PolicyFile)
	if err != nil {
		return err
	}
	if p.own, err = policy.Parse(text, p.cfg.Getenv); err != nil {
		return err
	}
	if !p.cfg.ApplyFile {
		return nil
	}
	if err := p.checkURLs(p.own); err != nil {
		return err
	}
	return p.storeFile(ctx)
}

func (p *Provider) enabled() bool { return p.cfg.URL != "" || p.cfg.PolicyFile != "" }

// Name implements tool.Provider.
func (p *Provider) Name() string { return "postgres" }

// Catalog implements tool.Provider. If this process can't use a policy that
// another has stored, it logs why, and offers only saved queries, which refuse each call.
func (p *Provider) Catalog(ctx context.Context) (*tool.Catalog, error) {
	a, err := p.refresh(ctx)
	if err != nil {
		return nil, err
	}
	return p.withSavedQueries(ctx, a)
}

// Close closes each database's connections, as soon as its running calls end.
func (p *Provider) Close() {
	p.swapping.Lock()
	defer p.swapping.Unlock()
	if p.stopPreparing != nil {
		p.stopPreparing()
		p.stopPreparing = nil
		p.preparing.Wait()
	}
	for _, db := range p.current.Load().databases {
		db.pool.Retire()
	}
}
