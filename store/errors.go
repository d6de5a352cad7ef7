package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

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

	// ErrUnavailable is any other failure. Transports answer it with 503.
	ErrUnavailable = errors.New("the store is unavailable")
)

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
	default:
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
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
