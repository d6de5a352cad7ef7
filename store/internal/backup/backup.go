// Package backup copies a database into an encrypted file, and back.
//
// It knows the file's format, and how to dump and replace each engine's
// database. What the tables mean is left to package store, which passes that in:
// the keys, the migrations and the audit rows.
package backup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gatehouse/gatehouse/store/internal/durable"
)

var (
	errInUse     = errors.New("the store is in use: stop every `gatehouse serve` and `gatehouse mcp` on it, and restore again")
	errHoldsData = errors.New("the store holds data: back it up, and add --force to replace it")
)

// An Engine is a store's database: SQLite or Postgres.
type Engine interface {
	// Name is what a Manifest calls the engine.
	Name() string

	// Restore replaces the database with the archive's, wholly or not at all.
	// The caller holds the set-up lock, so that no process starts meanwhile.
	Restore(ctx context.Context, a *Archive, r Replacement) error

	// dump completes m from one snapshot, and calls write while that lasts.
	dump(ctx context.Context, m Manifest, write func(Manifest, partWriter) error) error

	// files are those that the database lives in on this machine.
	files() []string
}

// A Replacement is the store's part in a restore.
type Replacement struct {
	// Force allows replacing a store that holds data, or that can't be read.
	Force bool

	// Inspect reads the store that is about to be replaced.
	Inspect func(context.Context, *sql.Tx) (OldStore, error)

	// Commit makes the restored tables fit to serve, and commits.
	Commit func(context.Context, *sql.Tx, OldStore) error
}

// OldStore is what is known of the store that a restore replaces.
type OldStore struct {
	HoldsData  bool
	Generation int64
	LastEvent  string
}

// Write makes a backup appear at path, whole or not at all. It calls begin once
// the file can be written, and takes the snapshot after that.
func Write(ctx context.Context, e Engine, path, passphrase string, begin func() (Manifest, error)) error {
	if err := checkReplaceable(path, e.files()); err != nil {
		return err
	}
	err := durable.Write(path, func(w io.Writer) error {
		m, err := begin()
		if err != nil {
			return err
		}
		m.Engine = e.Name()
		return e.dump(ctx, m, func(m Manifest, parts partWriter) error {
			return writeArchive(contextWriter{ctx.Err, w}, passphrase, m, parts)
		})
	})
	if err != nil {
		return fmt.Errorf("write the backup %s: %w", path, err)
	}
	return nil
}

// checkReplaceable keeps a slip from replacing the store, its key or a device.
func checkReplaceable(path string, storeFiles []string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// These may be empty, and opening one can drop SQLite's locks on it.
	for _, file := range storeFiles {
		if own, err := os.Stat(file); err == nil && os.SameFile(own, info) {
			return fmt.Errorf("%s is the store's own file: name another", path)
		}
	}
	start := make([]byte, len(ageHeading))
	if info.Mode().IsRegular() {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		_, _ = io.ReadFull(f, start) // a shorter file is no backup
		_ = f.Close()
	}
	if string(start) != ageHeading && (info.Size() > 0 || !info.Mode().IsRegular()) {
		return fmt.Errorf("%s exists and is not a backup: name another file", path)
	}
	return nil
}

// A contextWriter ends a long copy when its context does.
type contextWriter struct {
	ended func() error
	w     io.Writer
}

func (c contextWriter) Write(p []byte) (int, error) {
	if err := c.ended(); err != nil {
		return 0, err
	}
	return c.w.Write(p)
}
