package record

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"strings"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// nextID is above every id of the model, whichever process or clock gave it.
func (w *Writer) nextID(ctx context.Context, m *model.Model) (string, error) {
	last, known := w.lastID[m]
	if !known {
		var highest string
		if err := w.tx.QueryRow(ctx, `SELECT COALESCE(MAX(id), '') FROM `+m.Table()).Scan(&highest); err != nil {
			return "", err
		}
		last, _ = ulid.Parse(highest) // zero for an empty table
	}
	var id ulid.ULID
	high, low := binary.BigEndian.Uint64(last[:8]), binary.BigEndian.Uint64(last[8:])
	if now := ulid.Timestamp(w.now); now > last.Time() {
		high, low = now<<16|rand.Uint64N(1<<15), rand.Uint64()
	} else {
		// A random step, so that the id of a deleted record doesn't come back.
		var carry uint64
		low, carry = bits.Add64(low, 1+rand.Uint64N(1<<48), 0)
		high += carry
	}
	binary.BigEndian.PutUint64(id[:8], high)
	binary.BigEndian.PutUint64(id[8:], low)
	w.lastID[m] = id
	return id.String(), nil
}

// nextNumber spells the next number of a sequence. Its counter is named
// model.field, or model.field.year, and is stored with the record.
func (w *Writer) nextNumber(ctx context.Context, f *model.Field, year string) (string, error) {
	name := f.Model.Name + "." + f.Name
	if year != "" {
		name += "." + year
	}
	last, known := w.counters[name]
	if !known {
		if err := w.tx.QueryRow(ctx, `SELECT COALESCE(MAX(last), 0) FROM business_sequences WHERE name = $1`, name).Scan(&last); err != nil {
			return "", err
		}
	}
	w.counters[name] = last + 1
	prefix, rest, _ := strings.Cut(strings.ReplaceAll(f.Format, "{year}", year), "{")
	digits, suffix, _ := strings.Cut(rest, "}")
	return fmt.Sprintf("%s%0*d%s", prefix, len(digits), last+1, suffix), nil
}

// year is that of a record's number, or "" if its format has none.
func (d *draft) year(ctx context.Context, f *model.Field) string {
	if !strings.Contains(f.Format, "{year}") {
		return ""
	}
	if from := f.YearFrom; from != nil && d.After[from.Name] != nil {
		return d.After[from.Name].(string)[:4]
	}
	return d.today(ctx)[:4]
}

func (w *Writer) storeCounters(ctx context.Context) error {
	defer clear(w.counters)
	for name, last := range w.counters {
		if _, err := w.tx.Exec(ctx, `INSERT INTO business_sequences (name, last) VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET last = excluded.last`, name, last); err != nil {
			return err
		}
	}
	return nil
}
