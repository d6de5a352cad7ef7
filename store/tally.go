package store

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
)

func (t *Tally) values() []any {
	return []any{t.Day, t.User, t.Budget, t.Rows, t.Bytes, t.RowsPerDay, t.BytesPerDay}
}
