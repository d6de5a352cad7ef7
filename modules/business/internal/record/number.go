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
	"github.com/gatehouse/gatehouse/store"
)

// HighestIDs has the highest id of some models, or zero for one without records.
type HighestIDs map[*model.Model]ulid.ULID

// ReadHighest reads ahead for the create of a record, so that its transaction is shorter. It passes
// over a failure, and over a line, whose id must follow those that its record has by then.
func ReadHighest(ctx context.Context, r store.Reader, m *model.Model, in Input) HighestIDs {
	if m.Parent != nil {
		return nil
	}
	models, highest := []*model.Model{m}, HighestIDs{}
	if m.Lines != nil && len(in.Lines) > 0 {
		models = append(models, m.Lines)
	}
	for _, m := range models {
		if id, err := highestID(ctx, r, m); err == nil {
			highest[m] = id
		}
	}
	return highest
}

func highestID(ctx context.Context, r store.Reader, m *model.Model) (ulid.ULID, error) {
	var text string
	err := r.QueryRow(ctx, `SELECT COALESCE(MAX(id), '') FROM `+m.Table()).Scan(&text)
	id, _ := ulid.Parse(text) // zero for an empty table
	return id, err
}

// nextID is above the ids that the model had when the write began, whichever process or clock gave them.
func (w *Writer) nextID(ctx context.Context, m *model.Model) (_ string, err error) {
	last, known := w.lastID[m]
	if !known {
		if last, err = highestID(ctx, w.tx, m); err != nil {
			return "", err
		}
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
	if w.lastID[m] = id; w.rows != nil {
		w.rows.unseen[recordLock(m, id.String())] = true
	}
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
		if err := w.holdOne(ctx, sequenceLock(f), true); err != nil {
			return "", err
		}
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

func (w *Writer) storeCounters() {
	for name, last := range w.counters {
		w.tx.Queue(`INSERT INTO business_sequences (name, last) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET last = excluded.last`, name, last)
	}
	clear(w.counters)
}
