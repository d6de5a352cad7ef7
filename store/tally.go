package store

import (
	"context"
	"database/sql"
	"errors"
)

// A Tally adds to one person's use of one budget, with a commit of audit rows. No two
// of a commit may have the same Day, User and Budget.
type Tally struct {
	// Day is the time at which it starts.
	Day          int64
	User, Budget string

	Rows, Bytes             int64
	RowsPerDay, BytesPerDay int64

	// The totals are set by the commit: the day's use by every process.
	TotalRows, TotalBytes int64
}

const (
	insertUse = `INSERT INTO budget_use (day, user_name, budget, used_rows, used_bytes, rows_per_day, bytes_per_day) `
	addToUse  = ` ON CONFLICT (day, user_name, budget) DO UPDATE SET
		used_rows = budget_use.used_rows + excluded.used_rows, used_bytes = budget_use.used_bytes + excluded.used_bytes,
		rows_per_day = excluded.rows_per_day, bytes_per_day = excluded.bytes_per_day`

	tallySQLite = insertUse + `VALUES (?, ?, ?, ?, ?, ?, ?)` + addToUse + ` RETURNING used_rows, used_bytes`

	// tallyPostgres is appendPostgres with tallies. It returns their totals in order, or no row if it wrote nothing.
	tallyPostgres = `WITH ` + moveHeadPostgres + `, logged AS (` + insertEventsPostgres + `), ` + addTalliesPostgres

	tallyTracedPostgres = `WITH ` + moveHeadPostgres + `, logged AS (INSERT INTO audit (` + eventColumns + `, trace_id)
		SELECT e.* FROM moved, unnest(` + eventArrays + `, $28::text[]) AS e), ` + addTalliesPostgres

	addTalliesPostgres = `tally AS (SELECT * FROM unnest($21::int8[], $22::text[], $23::text[], $24::int8[], $25::int8[], $26::int8[], $27::int8[])
			WITH ORDINALITY AS t (day, user_name, budget, used_rows, used_bytes, rows_per_day, bytes_per_day, place)),
		total AS (` + insertUse + `SELECT day, user_name, budget, used_rows, used_bytes, rows_per_day, bytes_per_day FROM moved, tally` + addToUse + ` RETURNING *)
		SELECT total.used_rows, total.used_bytes FROM total JOIN tally USING (day, user_name, budget) ORDER BY place`
)

func (t *Tally) values() []any {
	return []any{t.Day, t.User, t.Budget, t.Rows, t.Bytes, t.RowsPerDay, t.BytesPerDay}
}

// A postgresWriter is a *sql.DB or a *sql.Tx.
type postgresWriter interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// appendTallied takes the arguments of appendPostgres.
func appendTallied(ctx context.Context, w postgresWriter, args []any, traces []string, tallies []Tally) (done bool, err error) {
	n := len(tallies)
	texts, numbers := make([]string, 2*n), make([]int64, 5*n)
	for i, t := range tallies {
		texts[i], texts[n+i] = t.User, t.Budget
		for column, number := range [...]int64{t.Day, t.Rows, t.Bytes, t.RowsPerDay, t.BytesPerDay} {
			numbers[column*n+i] = number
		}
	}
	statement := tallyPostgres
	args = append(args, numbers[:n], texts[:n], texts[n:], numbers[n:2*n], numbers[2*n:3*n], numbers[3*n:4*n], numbers[4*n:])
	if traces != nil {
		statement, args = tallyTracedPostgres, append(args, traces)
	}
	rows, err := w.QueryContext(ctx, statement, args...)
	if err != nil {
		return false, err
	}
	defer func() { _ = rows.Close() }() // rows.Err reports the same failure
	read := 0
	for ; err == nil && rows.Next(); read++ {
		err = rows.Scan(&tallies[read].TotalRows, &tallies[read].TotalBytes)
	}
	return read > 0, errors.Join(err, rows.Err())
}
