package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

// ErrNoStore is an address at which no store was set up yet.
var ErrNoStore = errors.New("there is no store at this address (--db or GATEHOUSE_DB)")

// OpenExisting is Open for the care of a store: it creates and migrates
// nothing, so the store may have an older format.
func OpenExisting(ctx context.Context, cfg Config) (*Store, error) {
	if path, ok := strings.CutPrefix(cfg.URL, "sqlite://"); ok {
		if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("%w: %w", ErrNoStore, err)
		}
	}
	s, err := connect(cfg)
	if err != nil {
		return nil, err
	}
	if err := s.checkExisting(ctx, cfg.SecretKey); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) checkExisting(ctx context.Context, secretKey string) error {
	if s.dialect == SQLite { // a restore may be about to replace the file
		unlock, err := s.lockSQLite(ctx)
		if err != nil {
			return fmt.Errorf("open the store: %w", err)
		}
		defer unlock()
	}
	var tables int
	if err := s.QueryRow(ctx, s.dialect.countChainTables()).Scan(&tables); err != nil {
		return err
	} else if tables == 0 {
		return ErrNoStore
	}
	format, known, err := s.format(ctx)
	if err != nil {
		return err
	} else if format > known {
		return newerFormatError("store", format, known)
	}
	s.lacksTraceID = format < traceFormat
	s.lacksChanges = format < replicasFormat
	if err = s.unwrapKeys(ctx, secretKey); errors.Is(err, ErrNotFound) {
		return ErrNoStore
	}
	return err
}

func (d Dialect) countChainTables() string {
	if d == Postgres {
		return `SELECT count(*) FROM pg_tables WHERE schemaname = 'gatehouse' AND tablename = 'chain'`
	}
	return `SELECT count(*) FROM sqlite_schema WHERE name = 'chain'`
}

const formatQuery = `SELECT max(version_id) FROM goose_db_version`

func (s *Store) format(ctx context.Context) (format, known int64, err error) {
	if known, err = s.newestFormat(); err == nil {
		err = s.QueryRow(ctx, formatQuery).Scan(&format)
	}
	return format, known, err
}

func (e engine) newestFormat() (newest int64, err error) {
	migrations, err := e.migrations()
	for _, m := range migrations {
		newest = max(newest, m.Version)
	}
	return newest, err
}

func newerFormatError(what string, format, known int64) error {
	return fmt.Errorf("the %s has format %d, and this gatehouse knows formats up to %d: run a newer gatehouse", what, format, known)
}

// A Condition is what can be learnt of a store at once, whatever its size.
type Condition struct {
	// Format is below NewestFormat until Open migrates the store.
	Format, NewestFormat int64

	// File is the SQLite file. KeyFile is empty for a key from the settings.
	File, KeyFile string

	// AuditRows is how many rows the chain's ends promise.
	AuditRows int64
}

// Condition also checks the chain's ends and its newest rows. A fault there is
// a *BrokenChainError, beside a Condition that is otherwise complete.
func (s *Store) Condition(ctx context.Context) (c Condition, err error) {
	c = Condition{File: s.path, KeyFile: s.keys.instance.file}
	if c.Format, c.NewestFormat, err = s.format(ctx); err != nil {
		return c, err
	}
	base, head, err := s.chainEnds(ctx)
	if err != nil {
		return c, err
	}
	c.AuditRows = head.Seq - base.Seq
	if unsealed, err := s.UnsealedEvents(ctx); err == nil {
		c.AuditRows += unsealed
	}
	const newest = 1000
	_, err = s.verifyNewest(ctx, newest, nil)
	return c, err
}
