package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// Backup writes one snapshot of the whole store to a file, encrypted under the
// instance key. Other processes go on writing meanwhile.
func (s *Store) Backup(ctx context.Context, path, by string) error {
	if err := s.checkReplaceable(path); err != nil {
		return err
	}
	snapshot := s.snapshotPostgres
	if s.dialect == SQLite {
		snapshot = s.snapshotSQLite
	}
	err := writeDurably(path, func(w io.Writer) error {
		if err := s.record(ctx, map[string]string{"action": "backup_started", "by": by, "file": path}); err != nil {
			return err
		}
		m := manifest{Engine: s.dialect.engineName(), TakenAt: s.Now().UTC().Truncate(time.Second), DataKey: s.keys.data}
		return snapshot(ctx, m, func(m manifest, parts partWriter) error {
			return writeArchive(interruptible{ctx.Err, w}, s.keys.instance, m, parts)
		})
	})
	if err != nil {
		return fmt.Errorf("write the backup %s: %w", path, err)
	}
	return nil
}

// checkReplaceable keeps a slip from replacing the store, its key or a device.
func (s *Store) checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// These may be empty, and opening one can drop SQLite's locks on it.
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if own, err := os.Stat(s.path + suffix); err == nil && os.SameFile(own, info) {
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

// interruptible ends a long copy when its context does.
type interruptible struct {
	ended func() error
	w     io.Writer
}

func (i interruptible) Write(p []byte) (int, error) {
	if err := i.ended(); err != nil {
		return 0, err
	}
	return i.w.Write(p)
}
