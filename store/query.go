package store

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
	"time"
)

// queryTimeout turns a store that hangs into ErrUnavailable.
const queryTimeout = 10 * time.Second

// A Reader is a *Store or a *Tx, for queries that serve inside and outside a
// transaction.
type Reader interface {
	// QueryRow runs a query for one row.
	QueryRow(ctx context.Context, query string, args ...any) Row

	// Query calls each for every row, and stops at its first error. each must
	// not use the store.
	Query(ctx context.Context, query string, args []any, each func(Row) error) error
}

// A Row is one row of a result.
type Row interface {
	Scan(dest ...any) error
}

type rowFunc func(dest ...any) error

func (f rowFunc) Scan(dest ...any) error { return f(dest...) }

type urgentKey struct{}

// Urgent gives the statements under a context a connection that no others take, but
// for SQLite's one writer. It is for a few quick ones that must not wait behind calls,
// such as the audit writer's, and those that find out which calls to cancel.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

func (s *Store) readerFor(ctx context.Context) *sql.DB {
	if ctx.Value(urgentKey{}) != nil {
		return s.urgent
	}
	return s.reader
}

func (s *Store) writerFor(ctx context.Context) *sql.DB {
	if ctx.Value(urgentKey{}) != nil {
		return s.urgentWriter
	}
	return s.writer
}

// QueryRow implements Reader.
func (s *Store) QueryRow(ctx context.Context, query string, args ...any) Row {
	return rowFunc(func(dest ...any) error {
		leave, err := s.readShares.enter(ctx)
		if err != nil {
			return err
		}
		defer leave()
		ctx, cancel := context.WithTimeout(ctx, queryTimeout)
		defer cancel()
		row, _ := pastEndedConnections(func() (*sql.Row, error) { // Scan gives the error again
			row := s.readerFor(ctx).QueryRowContext(ctx, s.dialect.bind(query), s.dialect.arguments(query, args)...)
			return row, row.Err()
		})
		return classify(row.Scan(dest...))
	})
}

// Query implements Reader.
func (s *Store) Query(ctx context.Context, query string, args []any, each func(Row) error) error {
	leave, err := s.readShares.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	rows, err := pastEndedConnections(func() (*sql.Rows, error) {
		return s.readerFor(ctx).QueryContext(ctx, s.dialect.bind(query), s.dialect.arguments(query, args)...)
	})
	if err != nil {
		return classify(err)
	}
	return drain(rows, each)
}

// Collect scans every row of a query into a slice, which is never nil.
func Collect[T any](ctx context.Context, r Reader, scan func(Row) (T, error), query string, args ...any) ([]T, error) {
	all := []T{}
	err := r.Query(ctx, query, args, func(row Row) error {
		item, err := scan(row)
		all = append(all, item)
		return err
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

func drain(rows *sql.Rows, each func(Row) error) error {
	defer func() { _ = rows.Close() }() // rows.Err reports the same failure
	row := rowFunc(func(dest ...any) error { return classify(rows.Scan(dest...)) })
	for rows.Next() {
		if err := each(row); err != nil {
			return err
		}
	}
	return classify(rows.Err())
}

// Placeholders returns the parameters of a VALUES list: "($1,$2),($3,$4)".
func Placeholders(rows, columns int) string {
	var b strings.Builder
	for i := range rows * columns {
		switch {
		case i == 0:
			b.WriteString("($")
		case i%columns == 0:
			b.WriteString("),($")
		default:
			b.WriteString(",$")
		}
		b.WriteString(strconv.Itoa(i + 1))
	}
	return b.String() + ")"
}
