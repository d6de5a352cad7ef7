package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"sync"

	"github.com/mattn/go-sqlite3"
)

const (
	insertEvent       = `INSERT INTO audit (` + eventColumns + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`
	insertTracedEvent = `INSERT INTO audit (` + eventColumns + `, trace_id) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`
	moveHead          = `UPDATE chain SET head = ? WHERE generation = ? AND head = ?`
)

func (t *Tx) appendSQLite(ctx context.Context, next chainState) error {
	for _, e := range t.events {
		insert, values := e.insertSQLite(nil)
		if _, err := t.Exec(ctx, insert, values...); err != nil {
			return err
		}
	}
	for i := range t.tallies {
		tally := &t.tallies[i]
		if err := t.QueryRow(ctx, tallySQLite, tally.values()...).Scan(&tally.TotalRows, &tally.TotalBytes); err != nil {
			return err
		}
	}
	_, err := t.Exec(ctx, moveHead, next.encoded, t.chain.generation, t.chain.encoded)
	return err
}

// A sqliteAppender works on the driver's connection. Through database/sql a
// transaction hands over between goroutines, each of which queues behind the
// calls that it holds up, and with foreign keys on no write stays prepared.
type sqliteAppender struct {
	mu         sync.Mutex
	conn       *sqliteWriter
	statements map[string]*sqlite3.SQLiteStmt
	values     []any
	args       []driver.NamedValue
}

func (a *sqliteAppender) append(ctx context.Context, writer *sql.DB, last, next chainState, events []*Event, tallies []Tally) (done bool, err error) {
	held, err := writer.Conn(ctx)
	if err != nil {
		return false, err
	}
	defer func() { _ = held.Close() }() // it only goes back to the pool
	err = held.Raw(func(raw any) (err error) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if conn := raw.(*sqliteWriter); conn != a.conn {
			_ = a.release() // the old connection is gone
			a.conn, a.statements = conn, map[string]*sqlite3.SQLiteStmt{}
		}
		if done, err = a.write(ctx, last, next, events, tallies); !a.conn.AutoCommit() && a.step("ROLLBACK") != nil {
			return errors.Join(err, driver.ErrBadConn)
		}
		return err
	})
	return done && err == nil, err
}

func (a *sqliteAppender) write(ctx context.Context, last, next chainState, events []*Event, tallies []Tally) (done bool, err error) {
	if err := a.conn.inTurn(ctx, func() error { return a.step("BEGIN IMMEDIATE") }); err != nil {
		return false, err
	}
	move, err := a.statement(moveHead, next.encoded, last.generation, last.encoded)
	if err != nil {
		return false, err
	}
	result, err := move.ExecContext(context.Background(), a.args)
	if err != nil {
		return false, err
	}
	if moved, err := result.RowsAffected(); moved == 0 {
		return false, err
	}
	for _, e := range events {
		var insert string
		insert, a.values = e.insertSQLite(a.values)
		if err := a.step(insert, a.values...); err != nil {
			return false, err
		}
	}
	for i := range tallies {
		if err := a.tally(&tallies[i]); err != nil {
			return false, err
		}
	}
	return true, a.step("COMMIT")
}

func (a *sqliteAppender) tally(t *Tally) error {
	var totals [2]driver.Value
	err := a.query(totals[:], tallySQLite, t.values()...)
	t.TotalRows, _ = totals[0].(int64)
	t.TotalBytes, _ = totals[1].(int64)
	return err
}

// statement leaves its values in a.args.
func (a *sqliteAppender) statement(query string, values ...any) (*sqlite3.SQLiteStmt, error) {
	a.args = a.args[:0]
	for i, value := range values {
		a.args = append(a.args, driver.NamedValue{Ordinal: i + 1, Value: value})
	}
	if a.statements[query] == nil {
		prepared, err := a.conn.Prepare(query)
		if err != nil {
			return nil, err
		}
		a.statements[query] = prepared.(*sqlite3.SQLiteStmt)
	}
	return a.statements[query], nil
}

// step runs a statement as a query, for which the driver binds all values in one
// call into C. It has no context, as nothing can hang once the lock is held.
func (a *sqliteAppender) step(query string, values ...any) error {
	return a.query(nil, query, values...)
}

// query is step for a statement that returns one row, unless row is nil.
func (a *sqliteAppender) query(row []driver.Value, query string, values ...any) error {
	stmt, err := a.statement(query, values...)
	if err != nil {
		return err
	}
	rows, err := stmt.QueryContext(context.Background(), a.args)
	if err != nil {
		return err
	}
	if row != nil {
		if err := rows.Next(row); err != nil {
			return errors.Join(err, rows.Close())
		}
	}
	if err := rows.Next(nil); !errors.Is(err, io.EOF) {
		return errors.Join(err, rows.Close())
	}
	return rows.Close()
}

// close must come before the connection's, which otherwise stays open.
func (a *sqliteAppender) close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.release()
}

func (a *sqliteAppender) release() (err error) {
	for _, stmt := range a.statements {
		err = errors.Join(err, stmt.Close())
	}
	a.conn, a.statements = nil, nil
	return err
}
