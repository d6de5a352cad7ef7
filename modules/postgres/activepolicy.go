package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// An activePolicy is one policy with its databases and tools. It never changes once
// in force, so a call is decided and run under the same rules.
type activePolicy struct {
	file      *policy.File
	databases []*database
	catalog   *tool.Catalog
	tenant    string
	schemas   schemaViews

	// stored is the policy's record in the store, if it has one.
	stored *storedPolicy

	// fault is why the policy can't be used here. There are then no databases.
	fault error
}

func (p *Provider) newActivePolicy(file *policy.File, databases []*database) *activePolicy {
	a := &activePolicy{file: file, databases: databases, tenant: p.cfg.Tenant}
	a.catalog = a.newCatalog()
	return a
}

// database finds a base by name. The only one needs no name.
func (a *activePolicy) database(name string) *database {
	for _, db := range a.databases {
		if db.name == name || name == "" && len(a.databases) == 1 {
			return db
		}
	}
	return nil
}

func (a *activePolicy) names() (names []string) {
	for _, db := range a.databases {
		names = append(names, db.name)
	}
	return names
}

// refresh puts the store's policy in force, if it isn't yet.
func (p *Provider) refresh(ctx context.Context) (*activePolicy, error) {
	p.swapping.Lock()
	defer p.swapping.Unlock()
	old := p.current.Load()
	if !p.enabled() {
		return old, nil
	}
	stored, err := readStored(ctx, p.store)
	if err != nil {
		return nil, err
	}
	if loaded := old.file != nil || old.fault != nil; loaded && old.stored.text() == stored.text() {
		return old, nil
	}

	next, err := p.buildPolicy(stored, old)
	if err != nil {
		next = p.newActivePolicy(nil, nil)
		next.fault = fmt.Errorf("%s can't be used: %w", p.origin(stored), err)
		p.cfg.Log.Error("no SQL tools are offered", "error", next.fault)
	} else {
		p.cfg.Log.Info("SQL policy in force", "source", p.origin(stored), "policy_hash", next.file.Hash)
	}
	next.stored = stored
	p.current.Store(next)
	p.prepareSchemas()
	for _, db := range old.databases {
		if !slices.ContainsFunc(next.databases, func(kept *database) bool { return kept.pool == db.pool }) {
			db.pool.Retire()
		}
	}
	return next, nil
}

// prepareSchemas starts on what describe_schema needs under the policy in force, and stops
// that work for the one before. It does nothing unless p.stopPreparing is set. The caller holds p.swapping.
func (p *Provider) prepareSchemas() {
	if p.stopPreparing == nil {
		return
	}
	p.stopPreparing()
	ctx, cancel := context.WithCancel(context.Background())
	p.stopPreparing = cancel
	a := p.current.Load()
	for _, base := range a.databases {
		p.preparing.Go(func() {
			for _, db := range base.withProfiles() {
				if err := a.schemas.prepare(ctx, db); err != nil {
					p.cfg.Log.Debug("the first describe_schema will read the catalog", "database", db.name, "error", err)
				}
			}
		})
	}
}

func (p *Provider) origin(stored *storedPolicy) string {
	switch {
	case stored != nil:
		return fmt.Sprintf("the stored policy (from %s, %s)", stored.Source, stored.appliedAt())
	case p.cfg.PolicyFile != "":
		return "the file " + p.cfg.PolicyFile
	default:
		return "the default policy (every table readable, none writable)"
	}
}

// fileOf parses a stored policy, or for nil returns this process's own.
func (p *Provider) fileOf(stored *storedPolicy) (*policy.File, error) {
	if stored == nil || stored.Text == string(p.own.Text) {
		return p.own, nil
	} else if inForce := p.current.Load().file; inForce != nil && stored.Text == string(inForce.Text) {
		return inForce, nil
	}
	return policy.Parse([]byte(stored.Text), p.cfg.Getenv)
}

// buildPolicy keeps the connections and catalog of each database that stays.
func (p *Provider) buildPolicy(stored *storedPolicy, old *activePolicy) (*activePolicy, error) {
	file, err := p.fileOf(stored)
	if err != nil {
		return nil, err
	}
	if err := p.checkURLs(file); err != nil {
		return nil, err
	}
	databases := make([]*database, len(file.Databases))
	for i, d := range file.Databases {
		databases[i] = p.newBase(d, old.database(d.Name))
		if p.cfg.Tenant == "" && slices.ContainsFunc(databases[i].withProfiles(), func(db *database) bool { return db.policy.ScopesTenant() }) {
			p.cfg.Log.Warn("tenant_scope denies every scoped table until GATEHOUSE_TENANT_ID is set", "database", d.Name)
		}
	}
	return p.newActivePolicy(file, databases), nil
}

func (p *Provider) urlOf(d policy.Database) string {
	if d.URL == "" {
		return p.cfg.URL
	}
	return d.URL
}

func (p *Provider) checkURLs(file *policy.File) error {
	for _, d := range file.Databases {
		url := p.urlOf(d)
		if url == "" {
			return errors.New("it names no database: set GATEHOUSE_SQL_URL, or list `databases:` in the policy")
		}
		pool, err := pgexec.Open(url)
		if err != nil {
			return fmt.Errorf("database %s: %w", d.Name, err)
		}
		pool.Close()
	}
	return nil
}
