package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	// The driver's default, synchronous=NORMAL, can lose commits.
	sqliteOptions = "_synchronous=FULL&_foreign_keys=on&_stmt_cache_size=64"
	sqliteReaders = 7

	// sqliteLockWait bounds the wait for the turn, and then that for the write lock.
	sqliteLockWait = 5 * time.Second
)

func openSQLite(name string) (engine, error) {
	if name == "" {
		return engine{}, errors.New("the store address names no file: write sqlite://gatehouse.db or sqlite:///absolute/path.db")
	}
	path, err := filepath.Abs(name)
	if err != nil {
		return engine{}, fmt.Errorf("open the store: %w", err)
	}
	// SQLite would create the file readable by all. Its WAL takes this mode.
	// An existing file is left unopened: closing it would drop every lock that
	// SQLite holds on it in this process.
	if f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = f.Close() // nothing was written
	} else if !errors.Is(err, os.ErrExist) {
		return engine{}, fmt.Errorf("create the store: %w", err)
	}

	dsn := fmt.Sprintf("file:%s?%s&_busy_timeout=%d", (&url.URL{Path: path}).EscapedPath(), sqliteOptions, sqliteLockWait.Milliseconds())
	writer := sql.OpenDB(sqliteConnector(dsn + "&_journal_mode=WAL&_txlock=immediate"))
	writer.SetMaxOpenConns(1)
	readers := func(size int) *sql.DB {
		db, _ := sql.Open("sqlite3", dsn+"&_query_only=on") // it fails only for an unknown driver
		db.SetMaxOpenConns(size)
		db.SetMaxIdleConns(size)
		return db
	}
	return engine{
		reader: readers(sqliteReaders), writer: writer, urgent: readers(1), urgentWriter: writer, probe: readers(1),
		readShares: newShares(sqliteReaders), writeShares: newShares(1), dialect: SQLite, path: path,
	}, nil
}

// lockSQLite locks the store's folder, which leaves no lock file behind. Its holder may
// use the reserve: even to read, the first connection has to make the log's index.
func (e engine) lockSQLite(context.Context) (unlock func(), err error) {
	dir, err := os.Open(filepath.Dir(e.path))
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	e.room.borrow()
	return func() {
		e.room.repay(false)
		_ = dir.Close()
	}, nil
}
