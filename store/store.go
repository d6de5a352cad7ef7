// Package store keeps the gateway's own data, on SQLite or on Postgres.
//
// Its users write each query once, in SQL that both engines understand, with
// $1-style parameters. Times are epoch milliseconds. The store adds what they
// share: migrations, sealing under the instance key, the audit chain, and the
// generation counter that tells every process when its caches are stale.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
)

// Config says which store to open.
type Config struct {
	// URL is sqlite://FILE or postgres://….
	URL string

	// SecretKey is the instance key, as 64 hex digits. On SQLite it may be
	// empty, and is then kept in a file beside the store.
	SecretKey string

	// Now replaces the clock, for every service that runs on the store.
	Now func() time.Time
}

// A Store is safe for concurrent use.
type Store struct {
	engine
	now  func() time.Time
	keys keyring

	// lacksTraceID is set by OpenExisting, for a format below traceFormat.
	lacksTraceID bool

	// lacksChanges is the same for replicasFormat.
	lacksChanges bool

	// lastChain is the chain as this process left it, and may be out of date.
	lastChain atomic.Pointer[chainState]
	appender  sqliteAppender

	sealer  sealer
	changes changeLog
}

// An engine is an open database.
type engine struct {
	// On SQLite, writer is the one connection that writes.
	reader, writer *sql.DB
	dialect        Dialect

	// These have one connection each: two for Urgent, and one for Ping. On SQLite,
	// urgentWriter is writer.
	urgent, urgentWriter, probe *sql.DB

	// The shares keep one caller from taking all of reader or writer.
	readShares, writeShares *shares

	// path is the SQLite file.
	path string
	room *roomGuard
}

// Open connects, migrates and checks the instance key.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	s, err := connect(cfg)
	if err != nil {
		return nil, err
	}
	if err := s.setUp(ctx, cfg.SecretKey); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func connect(cfg Config) (*Store, error) {
	s := &Store{now: cfg.Now, sealer: sealer{turn: make(chan struct{}, 1)}, changes: changeLog{latest: map[string]int64{}}}
	if s.now == nil {
		s.now = time.Now
	}
	var err error
	switch scheme, rest, _ := strings.Cut(cfg.URL, "://"); scheme {
	case "sqlite":
		s.engine, err = openSQLite(rest)
		s.room = newRoomGuard(s.engine)
	case "postgres", "postgresql":
		if cfg.SecretKey == "" {
			return nil, errors.New("a Postgres store needs GATEHOUSE_SECRET_KEY: make one with `openssl rand -hex 32`, and give every gatehouse process the same")
		}
		s.engine, err = openPostgres(cfg.URL)
	default:
		err = errors.New("the store address (--db or GATEHOUSE_DB) must start with sqlite:// or postgres://")
	}
	return s, err
}

func (e engine) lock(ctx context.Context) (unlock func(), err error) {
	if e.dialect == SQLite {
		return e.lockSQLite(ctx)
	}
	return e.lockPostgres(ctx)
}

// setUp runs under a lock, so that processes that start together on an empty
// store migrate it once and agree on one key.
func (s *Store) setUp(ctx context.Context, secretKey string) error {
	unlock, err := s.lock(ctx)
	if err != nil {
		return fmt.Errorf("open the store: %w", err)
	}
	defer unlock()
	if s.dialect == SQLite {
		s.makeMovable(ctx)
	}
	if err := s.migrate(ctx); err != nil {
		return err
	}
	return s.loadKeys(ctx, secretKey)
}

// Close releases the connections.
func (s *Store) Close() error {
	s.stopSealing()
	return errors.Join(s.appender.close(), s.close())
}

func (e engine) close() error {
	defer e.room.repay(false) // the last connection frees the log
	return errors.Join(e.probe.Close(), e.urgent.Close(), e.reader.Close(), e.urgentWriter.Close(), e.writer.Close())
}

// Now is the current time.
func (s *Store) Now() time.Time { return s.now() }

// Dialect names the engine.
func (s *Store) Dialect() Dialect { return s.dialect }

// Stats describes the pool that serves reads.
func (s *Store) Stats() sql.DBStats { return s.reader.Stats() }

// Ping reads the store over a connection that nothing else uses, so it tells a store
// that is down from one that is busy.
func (s *Store) Ping(ctx context.Context) error {
	_, err := pastEndedConnections(func() (generation int64, err error) {
		err = s.probe.QueryRowContext(ctx, `SELECT generation FROM chain`).Scan(&generation)
		return generation, err
	})
	return classify(err)
}

// Generation counts the changes that make cached rights, sessions or tools
// stale. See Tx.Invalidate.
func (s *Store) Generation(ctx context.Context) (int64, error) {
	var generation int64
	err := s.QueryRow(ctx, `SELECT generation FROM chain`).Scan(&generation)
	return generation, err
}
