package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/store/internal/backup"
)

// Backup writes one snapshot of the whole store to a file, encrypted under the
// instance key. Other processes go on writing meanwhile.
func (s *Store) Backup(ctx context.Context, path, by string) error {
	return backup.Write(ctx, s.backupEngine(), path, s.keys.instance.text(), func() (backup.Manifest, error) {
		err := s.auditSecurity(ctx, map[string]string{"action": "backup_started", "by": by, "file": path})
		return backup.Manifest{TakenAt: s.Now().UTC().Truncate(time.Second), DataKey: s.keys.data}, err
	})
}

func (e engine) backupEngine() backup.Engine {
	if e.dialect == Postgres {
		return backup.Postgres{DB: e.writer, FormatQuery: formatQuery, SetUpLock: setUpLock}
	}
	return backup.SQLite{Path: e.path, FormatQuery: formatQuery, Connect: withSQLite}
}

func withSQLite(path string, work func(reader, writer *sql.DB) error) error {
	e, err := openSQLite(path)
	if err != nil {
		return err
	}
	return errors.Join(work(e.reader, e.writer), e.close())
}
