package budget

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// ErrNoUse is a reset that finds nothing counted.
var ErrNoUse = errors.New("no such use of a budget was counted today")

// A Use is what one person's agents were given today under one budget.
type Use struct {
	User   string `json:"user"`
	Budget string `json:"budget"`
	Rows   int64  `json:"rows"`
	Bytes  int64  `json:"bytes"`

	// The bounds are those of the last call, and zero is none. Spent says that one is reached.
	RowsPerDay  int64 `json:"rows_per_day,omitempty"`
	BytesPerDay int64 `json:"bytes_per_day,omitempty"`
	Spent       bool  `json:"spent"`

	EndsAt time.Time `json:"ends_at"`
}

// Today lists the use of one person, or of everyone if user is empty.
func Today(ctx context.Context, s *store.Store, user string) ([]Use, error) {
	start := today(s)
	return store.Collect(ctx, s, func(row store.Row) (Use, error) {
		u := Use{EndsAt: start.Add(day)}
		err := row.Scan(&u.User, &u.Budget, &u.Rows, &u.Bytes, &u.RowsPerDay, &u.BytesPerDay)
		u.Spent = reaches(u.Rows, u.RowsPerDay) || reaches(u.Bytes, u.BytesPerDay)
		return u, err
	}, `SELECT user_name, budget, used_rows, used_bytes, rows_per_day, bytes_per_day FROM budget_use
		WHERE day = $1 AND $2 IN ('', user_name) ORDER BY user_name, budget`, start.UnixMilli(), user)
}

// Reset sets a person's use of a budget today to zero, or of every budget if name is
// empty. It binds the next call in every process.
func Reset(ctx context.Context, s *store.Store, tx *store.Tx, by, user, name string) error {
	// A tally takes the chain's lock before the row's, so this must too.
	if _, err := tx.Generation(ctx); err != nil {
		return err
	}
	const rows = ` WHERE day = $1 AND user_name = $2 AND $3 IN ('', budget)`
	args := []any{today(s).UnixMilli(), user, name}
	notes, err := store.Collect(ctx, tx, func(row store.Row) (resetNote, error) {
		note := resetNote{SecurityNote: identity.SecurityNote{Action: "budget_reset", By: by}}
		err := row.Scan(&note.Label, &note.Rows, &note.Bytes)
		return note, err
	}, `SELECT budget, used_rows, used_bytes FROM budget_use`+rows+` ORDER BY budget`, args...)
	switch {
	case err != nil:
		return err
	case len(notes) == 0 && name != "":
		return fmt.Errorf("%w: there is no database %.128q, or their agents have not read it", ErrNoUse, name)
	case len(notes) == 0:
		return ErrNoUse
	}
	for _, note := range notes {
		tx.Audit(store.NewEvent(store.Security, user, note))
	}
	tx.InvalidateFor(user)
	_, err = tx.Exec(ctx, `UPDATE budget_use SET used_rows = 0, used_bytes = 0`+rows, args...)
	return err
}

// A resetNote has the budget's name as its label, and the use that was forgiven.
type resetNote struct {
	identity.SecurityNote
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
}
