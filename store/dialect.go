package store

import (
	"strings"

	"github.com/jackc/pgx/v5"
)

// A Dialect holds the little that differs between the engines.
type Dialect int

// The two engines.
const (
	SQLite Dialect = iota + 1
	Postgres
)

// ForUpdate ends a SELECT whose rows must not change before the transaction
// does. A SQLite transaction already excludes every other writer.
func (d Dialect) ForUpdate() string {
	if d == Postgres {
		return " FOR UPDATE"
	}
	return ""
}

// Text is the column type for text that sorts by bytes on both engines.
func (d Dialect) Text() string {
	if d == Postgres {
		return `TEXT COLLATE "C"`
	}
	return "TEXT"
}

// bind adapts parameters. SQLite numbers $2 and $1 by their order in the text,
// but ?2 and ?1 by their digits. So a query holds no other dollar sign.
func (d Dialect) bind(query string) string {
	if d == SQLite {
		return strings.ReplaceAll(query, "$", "?")
	}
	return query
}

// Replan ends a Reader's query whose best plan depends on its arguments, such
// as a filter on a rare value. Without it, Postgres may settle on one plan for
// all values after five runs.
const Replan = " /* replan */"

// arguments carries out Replan: an unnamed statement is planned for each run.
func (d Dialect) arguments(query string, args []any) []any {
	if d == Postgres && len(args) > 0 && strings.HasSuffix(query, Replan) {
		return append([]any{pgx.QueryExecModeCacheDescribe}, args...)
	}
	return args
}

// SkipLocked is ForUpdate for a sweep. It passes over the rows that are in use,
// so it waits for nobody, and can't be part of a deadlock.
func (d Dialect) SkipLocked() string {
	if d == Postgres {
		return " FOR UPDATE SKIP LOCKED"
	}
	return ""
}
