package journal

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

// settleAtOnce bounds the entries that one look at a span asks providers about.
const settleAtOnce = 100

// A Span is one credential's writes from a time on, as far as the Seq Through.
// So it takes in no write that comes later.
type Span struct {
	Credential string
	Since      time.Time
	Through    int64
}

const inSpan = `WHERE credential_id = $2 AND written_at >= $3 AND seq <= $4 AND state <> 'void' `

func (s Span) args(more ...any) []any {
	return append([]any{s.Credential, s.Since.UnixMilli(), s.Through}, more...)
}

// SpanSince returns the span that ends with the credential's newest write.
func (j *Journal) SpanSince(ctx context.Context, credential string, since time.Time) (Span, error) {
	span := Span{Credential: credential, Since: since}
	err := j.queryRow(ctx, &span.Through, `SELECT COALESCE(max(seq), 0) FROM journal WHERE credential_id = $1 AND written_at >= $2`,
		credential, since.UnixMilli())
	return span, err
}

// Page returns some of a span's entries, newest first. It goes by the time, as an
// entry without images takes its Seq late.
func (j *Journal) Page(ctx context.Context, span Span, offset, limit int) ([]*Entry, error) {
	return j.list(ctx, inSpan+`ORDER BY written_at DESC, seq DESC LIMIT $5 OFFSET $6`, span.args(limit, offset)...)
}

// Undoable returns the entries of a span that are, in the order in which to undo them.
func (j *Journal) Undoable(ctx context.Context, span Span, limit int) ([]*Entry, error) {
	return j.list(ctx, inSpan+`AND state IN ('pending', 'done', 'undoing') AND `+hasImages+` ORDER BY seq DESC LIMIT $5`, span.args(limit)...)
}

// SettleSpan settles as much of a span as it can in a few seconds.
func (j *Journal) SettleSpan(ctx context.Context, span Span) error {
	entries, err := j.list(ctx, inSpan+`AND state IN ('pending', 'undoing') AND `+hasImages+` ORDER BY seq DESC LIMIT $5`, span.args(settleAtOnce)...)
	for start := time.Now(); err == nil && len(entries) > 0 && time.Since(start) < askTimeout; entries = entries[1:] {
		_, err = j.settled(ctx, entries[0])
	}
	return err
}

// A Count is how many entries have the same State, Approvers and HasImages as Like.
type Count struct {
	Like Entry
	N    int
}

// Count counts the entries of a span.
func (j *Journal) Count(ctx context.Context, span Span) ([]Count, error) {
	if err := j.writer.flush(); err != nil {
		return nil, err
	}
	return store.Collect(ctx, j.store, func(row store.Row) (c Count, err error) {
		var approvers string
		err = row.Scan(&c.Like.State, &approvers, &c.Like.HasImages, &c.N)
		c.Like.Approvers = strings.Fields(approvers)
		return c, err
	}, `SELECT state, approvers, `+hasImages+`, count(*) FROM journal `+inSpan+`GROUP BY 1, 2, 3`, append([]any{j.now()}, span.args()...)...)
}

// LastWrite is zero for a credential that has no entry.
func (j *Journal) LastWrite(ctx context.Context, credential string) (time.Time, error) {
	var at int64
	if err := j.queryRow(ctx, &at, `SELECT COALESCE(max(written_at), 0) FROM journal WHERE credential_id = $1`, credential); err != nil || at == 0 {
		return time.Time{}, err
	}
	return time.UnixMilli(at).UTC(), nil
}

// HasWriteFor reports whether one of the groups could have approved a write of the credential.
func (j *Journal) HasWriteFor(ctx context.Context, credential string, groups []string) (found bool, err error) {
	const spaced = `(' ' || approvers || ' ')`
	matches, args := []string{"false"}, []any{credential}
	for _, group := range groups {
		args = append(args, " "+group+" ")
		matches = append(matches, fmt.Sprintf(`replace(%s, $%d, '') <> %[1]s`, spaced, len(args)))
	}
	err = j.queryRow(ctx, &found, `SELECT EXISTS (SELECT 1 FROM journal WHERE credential_id = $1 AND (`+strings.Join(matches, " OR ")+`))`, args...)
	return found, err
}

func (j *Journal) queryRow(ctx context.Context, into any, query string, args ...any) error {
	if err := j.writer.flush(); err != nil {
		return err
	}
	return j.store.QueryRow(ctx, query, args...).Scan(into)
}
