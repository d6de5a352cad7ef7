package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/mattn/go-sqlite3"
)

// Every error of a query wraps one of these, or the context's error.
var (
	// ErrNotFound is a QueryRow without a row.
	ErrNotFound = errors.New("not found")

	// ErrDuplicate is a write that breaks a unique key.
	ErrDuplicate = errors.New("already exists")

	// ErrReferenced is a write that breaks a foreign key.
	ErrReferenced = errors.New("breaks a reference")

	// ErrUnavailable is a store that is down, full, busy or too slow. Transports
	// answer it with 503.
	ErrUnavailable = errors.New("the store is unavailable")

	// ErrUncertain is the ErrUnavailable of a transaction with audit rows that may
	// have been committed: the answer was lost, and the store could not be asked.
	ErrUncertain = fmt.Errorf("%w, and the change may have been applied", ErrUnavailable)

	// ErrFault is any other failure, such as a missing table. Trying again won't
	// mend it, so transports answer it with 500.
	ErrFault = errors.New("a query of the store failed")
)

var errNoRoom = fmt.Errorf("%w: its disk is full: delete old audit rows, or free some space", ErrUnavailable)

// isFull reports a write that found no room. SQLite gives a file size limit, or a
// quota, as an I/O error.
func isFull(err error) bool {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code == "53100"
	}
	e, ok := errors.AsType[sqlite3.Error](err)
	return ok && (e.Code == sqlite3.ErrFull || e.Code == sqlite3.ErrIoErr)
}

func classify(err error) error {
	switch {
	case err == nil, errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, sql.ErrNoRows):
		return ErrNotFound
	case isDuplicate(err):
		return fmt.Errorf("%w: %w", ErrDuplicate, err)
	case breaksReference(err):
		return fmt.Errorf("%w: %w", ErrReferenced, err)
	case isOutage(err):
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	default:
		return fmt.Errorf("%w: %w", ErrFault, err)
	}
}

// outageStates are the SQLSTATEs, or their classes, that blame the server's
// condition and not the statement.
var outageStates = []string{
	"08",    // connection exception
	"25006", // read_only_sql_transaction, as after a failover
	"25P03", // idle_in_transaction_session_timeout
	"25P04", // transaction_timeout
	"40",    // transaction rollback, such as a deadlock
	"53",    // insufficient resources
	"55P03", // lock_not_available
	"57",    // operator intervention
	"58",    // system error
}

var outageCodes = []sqlite3.ErrNo{
	sqlite3.ErrBusy, sqlite3.ErrLocked, sqlite3.ErrNomem, sqlite3.ErrReadonly, sqlite3.ErrInterrupt,
	sqlite3.ErrIoErr, sqlite3.ErrFull, sqlite3.ErrCantOpen, sqlite3.ErrProtocol,
}

// lostConnections are how the drivers say that a connection or its transaction
// is gone. database/sql ends a transaction at its deadline.
var lostConnections = []error{
	context.DeadlineExceeded, io.EOF, io.ErrUnexpectedEOF, driver.ErrBadConn, sql.ErrConnDone, sql.ErrTxDone, pgconn.ErrConnClosed,
}

func isOutage(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.ContainsFunc(outageStates, func(state string) bool { return strings.HasPrefix(e.Code, state) })
	}
	if e, ok := errors.AsType[sqlite3.Error](err); ok {
		return slices.Contains(outageCodes, e.Code)
	}
	// The errors of system calls are among these, such as a full table of files.
	if _, ok := errors.AsType[net.Error](err); ok {
		return true
	}
	return slices.ContainsFunc(lostConnections, func(lost error) bool { return errors.Is(err, lost) }) || errors.Is(err, closedPool())
}

// closedPool returns the error of a pool that was closed, which database/sql does not export.
func closedPool() error {
	db := sql.OpenDB(sqliteConnector(""))
	_ = db.Close() // it has no connection
	return db.Ping()
}

func isDuplicate(err error) bool {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code == "23505"
	}
	e, ok := errors.AsType[sqlite3.Error](err)
	return ok && (e.ExtendedCode == sqlite3.ErrConstraintUnique || e.ExtendedCode == sqlite3.ErrConstraintPrimaryKey)
}

func breaksReference(err error) bool {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code == "23503"
	}
	e, ok := errors.AsType[sqlite3.Error](err)
	return ok && e.ExtendedCode == sqlite3.ErrConstraintForeignKey
}
