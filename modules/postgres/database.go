package postgres

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/catalog"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
	"github.com/gatehouse/gatehouse/policy"
)

// A target is what outlasts a change of policy: the connections to one URL,
// and its catalog as one role finds it on one search path. A database's profiles
// share the connections.
type target struct {
	source  catalog.Source
	pool    *pgexec.LazyPool
	catalog *catalog.Cache

	// address names the server, the database and the role, for plans and undo to be bound to.
	address     string
	definitions reach.Cache
}

// targetFor reuses what it can of others, which are for a database of the same name.
func targetFor(url string, p *policy.Policy, others []*database) *target {
	source, pool := catalog.SourceOf(url, p), pgexec.NewLazyPool(url)
	for _, other := range others {
		if other.source == source {
			return other.target
		} else if other.source.URL == url {
			pool = other.pool
		}
	}
	address, _ := pgexec.Address(url) // with a bad URL, nothing runs
	if p.Role() != "" {
		address += " as " + p.Role()
	}
	return &target{source: source, pool: pool, catalog: catalog.NewCache(pool, source), address: address}
}

// A database is one target under one policy: its base, or a profile.
type database struct {
	*target
	name     string
	policy   *policy.Policy
	settings pgexec.Settings
	tenant   string
	maskKey  string

	// Any one of the groups gives the right.
	readers, writers, approvers []string

	// profiles are those of a base, in the order of the file.
	profiles []*database
}

// newBase keeps the connections and catalogs of before, which may be nil.
func (p *Provider) newBase(d policy.Database, before *database) *database {
	var earlier, all []*database
	if before != nil {
		earlier = before.withProfiles()
	}
	definitions := map[*target]bool{}
	for _, rules := range append([]*policy.Policy{d.Policy}, d.Policy.Profiles()...) {
		t := targetFor(p.urlOf(d), rules, slices.Concat(earlier, all))
		all, definitions[t] = append(all, p.newDatabase(d.Name, rules, t)), definitions[t] || rules.NeedsDefinitions()
	}
	for t, keep := range definitions {
		t.catalog.KeepDefinitions(keep)
	}
	all[0].profiles = all[1:]
	return all[0]
}

func (p *Provider) newDatabase(name string, rules *policy.Policy, t *target) *database {
	limits := rules.Limits()
	db := &database{
		name: name, policy: rules, target: t, tenant: p.cfg.Tenant,
		maskKey:  hex.EncodeToString(p.store.Key("sql masks")),
		settings: pgexec.Settings{StatementTimeout: limits.StatementTimeout, LockTimeout: limits.LockTimeout},
		readers:  []string{groupRead},
		writers:  []string{groupWrite}, approvers: []string{groupApprover},
	}
	if profile := rules.Profile(); profile != "" {
		db.readers, db.writers = []string{readGroupOf(profile)}, []string{writeGroupOf(profile)}
		db.approvers = []string{approverGroupOf(profile), groupApprover}
	} else if name != policy.DefaultDatabase {
		db.readers = append(db.readers, readGroupOf(name))
		db.writers = append(db.writers, writeGroupOf(name))
	}
	return db
}

func (db *database) mayRead(c tool.Caller) bool { return c.Holds(db.readers...) }

func (db *database) mayWrite(c tool.Caller) bool { return !c.ReadOnly && c.Holds(db.writers...) }

// ownerOf is whose allowance of connections a caller takes from.
func ownerOf(c tool.Caller) string {
	if c.Credential == "" {
		return "user " + c.User
	}
	return c.Credential
}

// session runs statements under the search path of a snapshot, by which they were decided.
func (db *database) session(c tool.Caller, under *catalog.Snapshot) pgexec.Session {
	s := pgexec.Session{Owner: ownerOf(c), Settings: db.settings}
	s.Settings.SearchPath = under.Server.SearchPath
	if role := db.policy.Role(); role != "" {
		s.Locals = append(s.Locals, pgexec.Local{Name: "role", Value: role})
	}
	return s
}

// A decision is a verdict, and the check that the catalog behind it is current.
type decision struct {
	policy.Verdict
	check pgexec.Check
	// snapshot is nil for a verdict from the text alone.
	snapshot *catalog.Snapshot
}

// showingSession is for a transaction whose rows a person may be shown, with their masks and filters.
func (db *database) showingSession(c tool.Caller, under *catalog.Snapshot) pgexec.Session {
	return db.sessionFor(c, decision{Verdict: policy.Verdict{NeedsMaskKey: db.policy.NamesColumns(), Filtered: true}, snapshot: under})
}

// sessionFor is the session of an allowed statement.
func (db *database) sessionFor(c tool.Caller, d decision) pgexec.Session {
	s := db.session(c, d.snapshot)
	s.Check = d.check
	if d.NeedsMaskKey {
		s.Locals = append(s.Locals, pgexec.Local{Name: policy.MaskKeySetting, Value: db.maskKey})
	}
	db.policy.Settings(c.User, c.Attributes, d.Filtered, func(name, value string) {
		s.Locals = append(s.Locals, pgexec.Local{Name: name, Value: value})
	})
	return s
}

// decide is the one decision path, of live calls and dry runs. It gives a
// decision for each request, and loads the catalog again at most once. With an
// error, the verdicts come from the text alone, and must allow nothing to run.
// If willRun is set, an allowed statement is left to make its own check.
func (db *database) decide(ctx context.Context, willRun bool, requests ...policy.Request) ([]decision, error) {
	decisions := make([]decision, len(requests))
	for i := range requests {
		requests[i].Tenant = cmp.Or(requests[i].Tenant, db.tenant)
	}
	_, err := db.catalog.GetIf(ctx, func(s *catalog.Snapshot) (known bool) {
		known = true
		for i, request := range requests {
			v := db.policy.Decide(s.Catalog, request)
			decisions[i] = decision{v, s.Check(v.Relies, v.Writes), s}
			known = known && !v.UnknownName && (willRun && v.Allowed || !db.outdated(ctx, decisions[i]))
		}
		return known
	})
	if err != nil {
		for i, request := range requests {
			decisions[i] = decision{Verdict: db.policy.Decide(nil, request)}
		}
	}
	return decisions, err
}

// verdicts decides about statements that will not run.
func (db *database) verdicts(ctx context.Context, requests []policy.Request) ([]policy.Verdict, error) {
	decisions, err := db.decide(ctx, false, requests...)
	verdicts := make([]policy.Verdict, len(decisions))
	for i, d := range decisions {
		verdicts[i] = d.Verdict
	}
	return verdicts, err
}

// outdated reports whether a verdict that runs nothing rests on definitions that
// have changed. While that can't be learned, the verdict stands.
func (db *database) outdated(ctx context.Context, d decision) bool {
	return d.check.Condition != "" && errors.Is(db.pool.Use(func(pool *pgexec.Pool) error {
		return pool.Check(ctx, db.sessionFor(tool.Caller{}, d))
	}), pgexec.ErrStale)
}
