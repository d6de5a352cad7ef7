package importstore

import (
	"context"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/records"
	"github.com/gatehouse/gatehouse/store"
)

// failureLifetime is short, as the rows may hold personal data.
const failureLifetime = 7 * 24 * time.Hour

// A Failure stands for the rows that one import left out.
type Failure struct {
	ID   string
	Rows int
	At   time.Time
}

// Until is when the rows are deleted.
func (f Failure) Until() time.Time { return f.At.Add(failureLifetime) }

func oldestKept(s *store.Store) int64 { return s.Now().Add(-failureLifetime).UnixMilli() }

// KeepFailure does nothing for an id that it has already.
func (im Imports) KeepFailure(ctx context.Context, id string, rows records.FailedRows) error {
	_, err := im.Store.Exec(ctx, `INSERT INTO import_failures (id, user_name, model, row_count, content, created_at)
		VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO NOTHING`,
		id, im.User, im.Model, rows.Count, im.Store.Seal(rows.CSV, "import_failures/"+id), im.Store.Now().UnixMilli())
	return err
}

// Failures lists the newest first.
func (im Imports) Failures(ctx context.Context) (all []Failure, err error) {
	err = im.Store.Query(ctx, `SELECT id, row_count, created_at FROM import_failures
		WHERE user_name = $1 AND model = $2 AND created_at > $3 ORDER BY created_at DESC`,
		[]any{im.User, im.Model, oldestKept(im.Store)}, func(row store.Row) error {
			var f Failure
			var at int64
			err := row.Scan(&f.ID, &f.Rows, &at)
			f.At = time.UnixMilli(at)
			all = append(all, f)
			return err
		})
	return all, err
}

// CSV gives the rows of one of Failures.
func (im Imports) CSV(ctx context.Context, f Failure) ([]byte, error) {
	var sealed []byte
	if err := im.Store.QueryRow(ctx, `SELECT content FROM import_failures WHERE id = $1`, f.ID).Scan(&sealed); err != nil {
		return nil, err
	}
	return im.Store.Unseal(sealed, "import_failures/"+f.ID)
}

// Discard deletes the rows of one of Failures.
func (im Imports) Discard(ctx context.Context, f Failure) error {
	_, err := im.Store.Exec(ctx, `DELETE FROM import_failures WHERE id = $1`, f.ID)
	return err
}

// Sweep deletes everyone's failed rows that have expired.
func Sweep(ctx context.Context, s *store.Store) error {
	_, err := s.Exec(ctx, `DELETE FROM import_failures WHERE id IN (
		SELECT id FROM import_failures WHERE created_at <= $1`+s.Dialect().SkipLocked()+`)`, oldestKept(s))
	return err
}
