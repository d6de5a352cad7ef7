package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/mattn/go-sqlite3"
)

// turnPoll is the pause between tries for the turn, as a flock that waits can't be cancelled.
const turnPoll = time.Millisecond

// A sqliteConnector opens a sqliteWriter on its data source name.
type sqliteConnector string

func (sqliteConnector) Driver() driver.Driver { return &sqlite3.SQLiteDriver{} }

func (dsn sqliteConnector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := dsn.Driver().Open(string(dsn))
	if err != nil {
		return nil, err
	}
	w := &sqliteWriter{SQLiteConn: opened.(*sqlite3.SQLiteConn)}
	// A read makes the log, and keeps that file in place until the connection closes.
	if _, err = w.ExecContext(ctx, `PRAGMA schema_version`, nil); err == nil {
		w.wal, err = os.Open(w.GetFilename("main") + "-wal")
	}
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return w, nil
}

// A sqliteWriter takes turns with the writers of other processes. SQLite keeps
// no queue for its write lock: a waiter polls, and can miss every gap between
// the transactions of a busy server. So a writer holds the turn while it waits,
// and the lock's owner needs the turn to begin again.
type sqliteWriter struct {
	*sqlite3.SQLiteConn

	// The turn is a flock on the write-ahead log. That file already has the
	// store's owner, and SQLite holds no lock on it that a close would drop.
	wal *os.File
}

func (w *sqliteWriter) Close() error { return errors.Join(w.wal.Close(), w.SQLiteConn.Close()) }

func (w *sqliteWriter) BeginTx(ctx context.Context, opts driver.TxOptions) (tx driver.Tx, err error) {
	err = w.inTurn(ctx, func() error {
		tx, err = w.SQLiteConn.BeginTx(ctx, opts)
		return err
	})
	return tx, err
}

// inTurn runs begin, which must take the write lock, while it holds the turn.
func (w *sqliteWriter) inTurn(ctx context.Context, begin func() error) error {
	fd := int(w.wal.Fd())
	for deadline := time.Now().Add(sqliteLockWait); time.Now().Before(deadline); {
		err := syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			err = begin()
			_ = syscall.Flock(fd, syscall.LOCK_UN) // can't fail on a lock that is held
			return err
		} else if !errors.Is(err, syscall.EWOULDBLOCK) {
			return fmt.Errorf("lock %s: %w", w.wal.Name(), err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(turnPoll):
		}
	}
	return sqlite3.Error{Code: sqlite3.ErrBusy}
}
