// Package catalog reads what a policy must know of a database: its relations,
// its routines and its server. It caches that as a Snapshot, and writes the
// check by which a statement learns that its snapshot is out of date. An Overview
// adds what only those need who describe the whole database.
package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// Timeout bounds a query on the system catalogs. It is apart from a policy's
// statement timeout, which may be too short for a large catalog.
const Timeout = 30 * time.Second

// A Source is a database as one role finds it on one search path. Policies with
// equal sources can share a Cache.
type Source struct {
	URL string
	// role and searchPath are the policy's, and may be empty.
	role, searchPath string
}

// SourceOf is the database at url, as statements under a policy find it.
func SourceOf(url string, p *policy.Policy) Source {
	return Source{url, p.Role(), spellPath(p.SearchPath())}
}

func catalogSession() pgexec.Session {
	return pgexec.Session{
		Settings: pgexec.Settings{SearchPath: "pg_catalog", StatementTimeout: Timeout, LockTimeout: time.Second},
		// Compiling these queries would take longer than running them.
		Locals: []pgexec.Local{{Name: "jit", Value: "off"}},
	}
}

// roleSession has the rights of the source's role. owner is who waits for a connection.
func (s Source) roleSession(owner string) pgexec.Session {
	session := catalogSession()
	if session.Owner = owner; s.role != "" {
		session.Locals = append(session.Locals, pgexec.Local{Name: "role", Value: s.role})
	}
	return session
}

// Load reads a snapshot through a pool on the source's URL. definitions asks for
// the queries of views too.
func Load(pool *pgexec.LazyPool, source Source, definitions bool) (*Snapshot, error) {
	// Several calls may wait for this load, so none of them can cancel it.
	ctx, cancel := context.WithTimeout(context.Background(), 2*Timeout)
	defer cancel()
	return loadWithin(ctx, pool, source, definitions)
}

func loadSession(srv Server) pgexec.Session {
	session := catalogSession()
	if srv.Version >= 17 {
		// A role's limit is meant for its statements.
		session.Locals = append(session.Locals, pgexec.Local{Name: "transaction_timeout", Value: "0"})
	}
	return session
}

func loadWithin(ctx context.Context, pool *pgexec.LazyPool, source Source, definitions bool) (*Snapshot, error) {
	taken := time.Now()
	srv, err := readServer(ctx, pool, source, catalogSession())
	if err != nil {
		return nil, err
	}
	session := loadSession(srv)
	types, err := inspectOne[int64](ctx, pool, session, typesChecksumQuery)
	if err != nil {
		return nil, err
	}
	rows, err := pgexec.InspectJSON[relationRow](ctx, pool, session, relationsQuery("true"), definitions)
	_, refused := errors.AsType[*pgexec.ServerError](err)
	if refused && definitions {
		// Printing a view locks what it reads, which a migration or a refresh may
		// hold. Without definitions, decisions only become more cautious.
		rows, err = pgexec.InspectJSON[relationRow](ctx, pool, session, relationsQuery("true"), false)
	}
	if err != nil {
		return nil, err
	}
	// These come second, so that they have whatever a view calls.
	routines, err := inspectOne[routinesRow](ctx, pool, session, routinesQuery(srv.Version))
	if err != nil {
		return nil, err
	}
	s := newSnapshot(srv, rows, routines, taken)
	s.lacksDefinitions, s.typesChecksum = refused, types
	return s, nil
}
