package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/mattn/go-sqlite3"
)

// withSQLite runs work on connections of its own to a file.
func withSQLite(path string, work func(engine) error) error {
	e, err := openSQLite(path)
	if err != nil {
		return err
	}
	return errors.Join(work(e), e.close())
}

func removeSQLite(path string) {
	for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
		_ = os.Remove(path + suffix) // most don't exist
	}
}

// snapshotSQLite copies the store in one read transaction, which holds up no writer.
func (s *Store) snapshotSQLite(ctx context.Context, m manifest, write func(manifest, partWriter) error) error {
	copied, err := os.CreateTemp(filepath.Dir(s.path), tempPattern)
	if err != nil {
		return err
	}
	defer removeSQLite(copied.Name())
	defer func() { _ = copied.Close() }() // only read
	err = withSQLite(s.path, func(e engine) error {
		_, err := e.writer.ExecContext(ctx, `VACUUM INTO ?`, copied.Name())
		return err
	})
	if err != nil {
		return fmt.Errorf("copy the store within its folder: %w", err)
	}
	err = withSQLite(copied.Name(), func(e engine) error { return e.reader.QueryRowContext(ctx, formatQuery).Scan(&m.Format) })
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

// intoSQLite builds the new store beside the old, and renames it. The set-up
// lock keeps processes from starting meanwhile.
func (r *restoration) intoSQLite(ctx context.Context) error {
	path, err := filepath.EvalSymlinks(r.store.path)
	if err != nil {
		return err
	}
	old, err := r.inspectSQLite(ctx, path)
	if err != nil {
		return err
	} else if old.holdsData && !r.Force {
		return errHoldsData
	}
	staged, err := writeBeside(path, func(w io.Writer) error {
		part, err := r.parts.NextPart()
		if err == nil {
			_, err = io.Copy(interruptible{ctx.Err, w}, part)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("unpack the backup: %w", err)
	}
	defer removeSQLite(staged)
	err = withSQLite(staged, func(e engine) error {
		tx, err := e.writer.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }() // does nothing after Commit
		if err := r.commit(ctx, tx, old); err != nil {
			return err
		}
		// Closing would do this too, but keep quiet about a full disk.
		_, err = e.writer.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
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
	return renameDurably(staged, path)
}

// inspectSQLite leaves the store whole in its one file. Every open connection
// holds a shared lock on that, so an exclusive one proves that there is none.
func (r *restoration) inspectSQLite(ctx context.Context, path string) (old replaced, err error) {
	err = withSQLite(path, func(e engine) error {
		if _, err := e.writer.ExecContext(ctx, `PRAGMA busy_timeout = 200; PRAGMA locking_mode = EXCLUSIVE`); err != nil {
			return err
		}
		tx, err := e.writer.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		old, err = r.inspect(ctx, tx)
		if err := errors.Join(err, tx.Rollback()); err != nil {
			return err
		}
		_, err = e.writer.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
		return err
	})
	if e, ok := errors.AsType[sqlite3.Error](err); ok {
		switch e.Code {
		case sqlite3.ErrBusy:
			return old, errInUse
		case sqlite3.ErrCorrupt, sqlite3.ErrNotADB, sqlite3.ErrError: // the last is a missing table
			return replaced{holdsData: true}, nil
		}
	}
	return old, err
}
