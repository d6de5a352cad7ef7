package postgres

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// A database is one target under one policy.
type database struct {
	name     string
	policy   *policy.Policy
	target   *target
	settings pgexec.Settings
	tenant   string
	maskKey  string

	// Any one of the groups gives the right.
	readers, writers []string
}

func (p *Provider) newDatabase(d policy.Database, t *target) *database {
	if wanted := d.Policy.NeedsDefinitions(); t.definitions.Swap(wanted) != wanted {
		t.catalog.invalidate()
	}
	limits := d.Policy.Limits()
	db := &database{
		name: d.Name, policy: d.Policy, target: t, tenant: p.cfg.Tenant,
		maskKey:  hex.EncodeToString(p.store.Key("sql masks")),
		settings: pgexec.Settings{StatementTimeout: limits.StatementTimeout, LockTimeout: limits.LockTimeout},
		readers:  []string{groupRead},
		writers:  []string{groupWrite},
	}
	if d.Name != policy.DefaultDatabase {
		db.readers = append(db.readers, readGroupOf(d.Name))
		db.writers = append(db.writers, writeGroupOf(d.Name))
	}
	return db
}

func (db *database) mayRead(c tool.Caller) bool { return c.Holds(db.readers...) }

func (db *database) mayWrite(c tool.Caller) bool { return !c.ReadOnly && c.Holds(db.writers...) }

// session runs statements under the search path of a snapshot, by which they were judged.
func (db *database) session(c tool.Caller, under *snapshot) pgexec.Session {
	owner := c.Credential
	if owner == "" {
		owner = "user " + c.User
	}
	s := pgexec.Session{Owner: owner, Settings: db.settings}
	s.Settings.SearchPath = under.server.setting
	if role := db.policy.Role(); role != "" {
		s.Locals = append(s.Locals, pgexec.Local{Name: "role", Value: role})
	}
	return s
}

// A ruling is a verdict, and the check that the catalog behind it is current.
type ruling struct {
	policy.Verdict
	check pgexec.Check
	// snapshot is nil for a verdict from the text alone.
	snapshot *snapshot
}

// sessionFor is the session of an allowed statement and of its preview.
func (db *database) sessionFor(c tool.Caller, r ruling) pgexec.Session {
	s := db.session(c, r.snapshot)
	s.Check = r.check
	if r.NeedsMaskKey {
		s.Locals = append(s.Locals, pgexec.Local{Name: policy.MaskKeySetting, Value: db.maskKey})
	}
	return s
}

// decide is the one decision path, of live calls and dry runs. It gives a
// ruling for each request, and loads the catalog again at most once. With an
// error, the verdicts come from the text alone, and must allow nothing to run.
// If willRun is set, an allowed statement is left to make its own check.
func (db *database) decide(ctx context.Context, willRun bool, requests ...policy.Request) ([]ruling, error) {
	rulings := make([]ruling, len(requests))
	for i := range requests {
		requests[i].Tenant = cmp.Or(requests[i].Tenant, db.tenant)
	}
	_, err := db.consult(ctx, func(s *snapshot) (known bool) {
		known = true
		for i, request := range requests {
			v := db.policy.Decide(s.catalog, request)
			rulings[i] = ruling{v, s.check(v.Relies, v.Writes), s}
			known = known && !v.UnknownName && (willRun && v.Allowed || !db.outdated(ctx, rulings[i]))
		}
		return known
	})
	if err != nil {
		for i, request := range requests {
			rulings[i] = ruling{Verdict: db.policy.Decide(nil, request)}
		}
	}
	return rulings, err
}

// catalog returns the cached snapshot, or a new one.
func (db *database) catalog(ctx context.Context) (*snapshot, error) {
	return db.consult(ctx, func(*snapshot) bool { return true })
}

// consult shows the cached catalog to look. If look misses a name, it is shown
// a catalog that was read after this call began.
func (db *database) consult(ctx context.Context, look func(*snapshot) (known bool)) (*snapshot, error) {
	if s := db.target.catalog.cached(); s != nil && look(s) {
		return s, nil
	}
	s, err := db.target.catalog.reload(ctx, db.target.loadSnapshot)
	if err != nil {
		return nil, err
	}
	look(s)
	return s, nil
}

// inspect runs a query of ours that gives one JSON object for each T.
func inspect[T any](ctx context.Context, t *target, s pgexec.Session, query string, params ...any) ([]T, error) {
	var rows [][]byte
	err := t.use(func(pool *pgexec.Pool) (err error) {
		rows, err = pool.Inspect(ctx, s, query, params...)
		return err
	})
	if err != nil {
		return nil, err
	}
	items := make([]T, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal(row, &items[i]); err != nil {
			return nil, fmt.Errorf("read the database's catalog: %w", err)
		}
	}
	return items, nil
}
