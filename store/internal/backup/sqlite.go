package backup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/mattn/go-sqlite3"

	"github.com/gatehouse/gatehouse/store/internal/disk"
	"github.com/gatehouse/gatehouse/store/internal/durable"
)

// SQLite is the Engine whose backup has one part: the database file.
type SQLite struct {
	Path string

	// FormatQuery gives the Manifest's Format.
	FormatQuery string

	// Connect runs work on connections of its own to a file, set up as the
	// store's are, and closes them.
	Connect func(path string, work func(reader, writer *sql.DB) error) error
}

// Name implements Engine.
func (SQLite) Name() string { return "SQLite" }

func (s SQLite) files() []string {
	return []string{s.Path, s.Path + "-wal", s.Path + "-shm", s.Path + disk.ReserveSuffix}
}

func removeSQLite(path string) {
	for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
		_ = os.Remove(path + suffix) // most don't exist
	}
}

// dump copies the store in one read transaction, which holds up no writer.
func (s SQLite) dump(ctx context.Context, m Manifest, write func(Manifest, partWriter) error) error {
	copied, err := os.CreateTemp(filepath.Dir(s.Path), durable.TempPattern)
	if err != nil {
		return err
	}
	defer removeSQLite(copied.Name())
	defer func() { _ = copied.Close() }() // only read
	err = s.Connect(s.Path, func(_, writer *sql.DB) error {
		_, err := writer.ExecContext(ctx, `VACUUM INTO ?`, copied.Name())
		return err
	})
	if err != nil {
		return fmt.Errorf("copy the store within its folder: %w", err)
	}
	err = s.Connect(copied.Name(), func(reader, _ *sql.DB) error {
		return reader.QueryRowContext(ctx, s.FormatQuery).Scan(&m.Format)
	})
	if err != nil {
		return err
	}
	return write(m, func(next func() (io.Writer, error)) error {
		part, err := next()
		if err == nil {
			_, err = io.Copy(part, copied)
		}
		return err
	})
}

// Restore builds the new store beside the old, and renames it.
func (s SQLite) Restore(ctx context.Context, a *Archive, r Replacement) error {
	path, err := filepath.EvalSymlinks(s.Path)
	if err != nil {
		return err
	}
	old, err := s.inspect(ctx, path, r)
	if err != nil {
		return err
	} else if old.HoldsData && !r.Force {
		return errHoldsData
	}
	staged, err := durable.WriteBeside(path, func(w io.Writer) error {
		part, err := a.parts.NextPart()
		if err == nil {
			_, err = io.Copy(contextWriter{ctx.Err, w}, part)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("unpack the backup: %w", err)
	}
	defer removeSQLite(staged)
	err = s.Connect(staged, func(_, writer *sql.DB) error {
		tx, err := writer.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }() // does nothing after Commit
		if err := r.Commit(ctx, tx, old); err != nil {
			return err
		}
		// Closing would do this too, but keep quiet about a full disk.
		_, err = writer.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
		return err
	})
	if err != nil {
		return err
	}
	// Only a damaged store still has a log, which must not be applied to the new one.
	for _, suffix := range []string{"-wal", "-shm"} {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return durable.Rename(staged, path)
}

// inspect leaves the store whole in its one file. Every open connection
// holds a shared lock on that, so an exclusive one proves that there is none.
func (s SQLite) inspect(ctx context.Context, path string, r Replacement) (old OldStore, err error) {
	err = s.Connect(path, func(_, writer *sql.DB) error {
		if _, err := writer.ExecContext(ctx, `PRAGMA busy_timeout = 200; PRAGMA locking_mode = EXCLUSIVE`); err != nil {
			return err
		}
		tx, err := writer.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		old, err = r.Inspect(ctx, tx)
		if err := errors.Join(err, tx.Rollback()); err != nil {
			return err
		}
		_, err = writer.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
		return err
	})
	if e, ok := errors.AsType[sqlite3.Error](err); ok {
		switch e.Code {
		case sqlite3.ErrBusy:
			return old, errInUse
		case sqlite3.ErrCorrupt, sqlite3.ErrNotADB, sqlite3.ErrError: // the last is a missing table
			return OldStore{HoldsData: true}, nil
		}
	}
	return old, err
}
