package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/gatehouse/gatehouse/store/internal/backup"
)

// A RestoreRequest says what to restore, and for whom.
type RestoreRequest struct {
	File, By string

	// Force allows replacing a store that has users or audit rows.
	Force bool

	// BackupKey opens a backup from before a rotation. The store is put under
	// the present key either way.
	BackupKey string
}

// A restorer does what a restore needs of the store: keys, migrations and audit.
type restorer struct {
	RestoreRequest
	archive *backup.Archive

	// store has the backup's keys.
	store *Store
}

// Restore replaces the store with a backup, wholly or not at all, and returns
// when that was taken. It refuses a store that another process has open.
func Restore(ctx context.Context, cfg Config, req RestoreRequest) (takenAt time.Time, err error) {
	file, err := os.Open(req.File)
	if err != nil {
		return takenAt, err
	}
	defer func() { _ = file.Close() }() // only read
	s, err := connect(cfg)
	if err != nil {
		return takenAt, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	unlock, err := s.lock(ctx)
	if err != nil {
		return takenAt, fmt.Errorf("open the store: %w", err)
	}
	defer unlock()

	r := &restorer{RestoreRequest: req, store: s}
	if err := r.open(file, cfg.SecretKey); err != nil {
		return takenAt, err
	}
	return r.archive.TakenAt, s.backupEngine().Restore(ctx, r.archive, backup.Replacement{Force: req.Force, Inspect: r.inspect, Commit: r.commit})
}

func (r *restorer) open(file *os.File, secretKey string) error {
	key, err := r.store.findKey(secretKey)
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("a backup opens only with its instance key: copy the key file to %s, or set GATEHOUSE_SECRET_KEY", r.store.keyFile())
	} else if err != nil {
		return err
	}
	backupKey, source := key, key.source()
	if r.BackupKey != "" {
		source = "the key on stdin"
		if backupKey, err = parseKey(r.BackupKey, source); err != nil {
			return err
		}
	}
	if r.archive, err = backup.Open(file, backupKey.text()); errors.Is(err, backup.ErrWrongKey) {
		return fmt.Errorf("%s is not the key of this backup, or the file's start is damaged: give the key that the store had when the backup was taken, with --key-stdin", source)
	} else if err != nil {
		return err
	}
	if engine := r.store.backupEngine().Name(); r.archive.Engine != engine {
		return fmt.Errorf("the backup is of a %s store, and --db or GATEHOUSE_DB names a %s store: restore it on %[1]s", r.archive.Engine, engine)
	}
	if known, err := r.store.newestFormat(); err != nil {
		return err
	} else if r.archive.Format > known {
		return newerFormatError("backup", r.archive.Format, known)
	}
	return r.store.useKeys(key, r.archive.DataKey)
}

func (r *restorer) inspect(ctx context.Context, tx *sql.Tx) (old backup.OldStore, err error) {
	var tables int
	if err := tx.QueryRowContext(ctx, r.store.dialect.countChainTables()).Scan(&tables); err != nil || tables == 0 {
		return old, err
	}
	err = tx.QueryRowContext(ctx, `SELECT COALESCE((SELECT generation FROM chain), 0), COALESCE((SELECT max(id) FROM audit), ''),
		EXISTS (SELECT 1 FROM users) OR EXISTS (SELECT 1 FROM audit)`).Scan(&old.Generation, &old.LastEvent, &old.HoldsData)
	return old, err
}

// commit makes the restored tables fit to serve. Nothing shows before it ends.
func (r *restorer) commit(ctx context.Context, sqlTx *sql.Tx, old backup.OldStore) error {
	if err := r.migrate(ctx, sqlTx); err != nil {
		return fmt.Errorf("migrate the backup: %w", err)
	}
	tx := &Tx{store: r.store, tx: sqlTx, deadline: time.Now().Add(txTimeout)}
	// Past both generations, so that no cache of either store can pass as fresh.
	if _, err := tx.Exec(ctx, `UPDATE chain SET data_key = $1, generation = generation + $2`, r.store.keys.wrapped, old.Generation); err != nil {
		return err
	}
	// An open plan may have run since the backup, so none may be approved again.
	plans, err := tx.Exec(ctx, `UPDATE plans SET expires_at = $1, lease_until = $1, notify_at = 0 WHERE ended_at = 0`, r.store.Now().UnixMilli()-1)
	if err != nil {
		return err
	}
	// An outside system was not restored with the store, so its writes may have been undone since.
	_, err = tx.Exec(ctx, `UPDATE journal SET state = 'restored' WHERE NOT in_store AND images IS NOT NULL AND state IN ('pending', 'done', 'undoing')`)
	if err != nil {
		return err
	}
	tx.Invalidate()
	tx.Audit(NewEvent(Security, "", map[string]any{
		"action": "backup_restored", "by": r.By, "file": r.File, "taken_at": r.archive.TakenAt,
		"plans_ended": plans, "replaced_through": old.LastEvent,
	}))
	if err := tx.extendChain(ctx); err != nil {
		return err
	}
	if err := tx.sendQueued(ctx); err != nil {
		return err
	}
	if tx.appended != nil {
		defer r.store.sealSoon()
	}
	return sqlTx.Commit()
}

// migrate does what Open would, but inside the restore's transaction.
func (r *restorer) migrate(ctx context.Context, tx *sql.Tx) error {
	migrations, err := r.store.migrations()
	if err != nil {
		return err
	}
	slices.SortFunc(migrations, func(a, b *goose.Migration) int { return cmp.Compare(a.Version, b.Version) })
	for _, m := range migrations {
		if m.Version <= r.archive.Format {
			continue
		}
		if err := m.UpFnContext(ctx, tx); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, r.store.dialect.bind(`INSERT INTO goose_db_version (version_id, is_applied) VALUES ($1, true)`), m.Version); err != nil {
			return err
		}
	}
	return nil
}
