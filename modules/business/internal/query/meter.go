package query

import (
	"context"
	"errors"

	"github.com/gatehouse/gatehouse/store"
)

// cellBytes is a value's place in a record, and its name in the answer.
const cellBytes = 128

var errNoRoom = errors.New("the rows need more memory")

// A Meter is the grow of tool.Memory's Gather. A read stops at the row for which it is
// false. A nil Meter counts nothing.
type Meter func(bytes int) bool

// count takes a row twice: as it is kept, and as JSON.
func (m Meter) count(cells []any) error {
	if m == nil {
		return nil
	}
	bytes := 0
	for _, cell := range cells {
		if target, ok := cell.(*any); ok {
			cell = *target
		}
		switch text := cell.(type) {
		case string:
			bytes += len(text) + QuotedSize(text)
		case []byte:
			bytes += len(text) + QuotedSize(text)
		}
	}
	if !m(bytes + cellBytes*len(cells)) {
		return errNoRoom
	}
	return nil
}

// QuotedSize is at least the length of a text in JSON, which can be six times its own.
func QuotedSize[T string | []byte](text T) int {
	size := len(text) + len(`""`)
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"', c == '\\', c == '\n', c == '\r', c == '\t':
			size++
		case c < ' ':
			size += len(`u0000`)
		}
	}
	return size
}

// Reader counts every row that is read through it, for a read that keeps them all.
func (m Meter) Reader(r Reader) Reader { return meteredReader{r, m} }

type meteredReader struct {
	Reader
	meter Meter
}

func (r meteredReader) Query(ctx context.Context, sql string, args []any, each func(store.Row) error) error {
	metered := &meteredRow{meter: r.meter}
	return r.Reader.Query(ctx, sql, args, func(row store.Row) error {
		metered.row = row
		return each(metered)
	})
}

type meteredRow struct {
	row   store.Row
	meter Meter
}

func (r *meteredRow) Scan(targets ...any) error {
	if err := r.row.Scan(targets...); err != nil {
		return err
	}
	return r.meter.count(targets)
}
