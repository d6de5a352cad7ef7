package record

import (
	"context"
	"errors"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

const (
	// maxBytes bounds a write of many records. It holds them all in memory, and on SQLite
	// every other caller waits while it rewrites their rows and copies them to the history.
	maxBytes = 24 << 20

	// recordBytes is what a record counts as without its texts.
	recordBytes = 256
)

// errTooLarge is the Refusal of Bounded.
var errTooLarge = refuse("", "this would read or write more than %d MiB of records, with their lines and those that they refer to: take fewer at a time", maxBytes>>20)

// errPastBound is no Refusal, so that nothing goes on to the next record.
var errPastBound = errors.New("the records are past their bound")

// A sizeMeter counts each record once, however often it is read, and each text that is written.
type sizeMeter struct {
	left int
	seen map[recordKey]bool
}

type sizeKey struct{}

// Bounded stops write with a Refusal once it has read and written more than maxBytes.
// The caller must then roll back.
func Bounded(ctx context.Context, write func(context.Context) error) error {
	if passed, err := metered(ctx, maxBytes, write); !passed {
		return err
	}
	return errTooLarge
}

func metered(ctx context.Context, limit int, do func(context.Context) error) (passed bool, err error) {
	meter := &sizeMeter{left: limit, seen: map[recordKey]bool{}}
	err = do(context.WithValue(ctx, sizeKey{}, meter))
	return meter.left < 0, err
}

// meterOf is nil, and counts nothing, unless the work is bounded.
func meterOf(ctx context.Context) *sizeMeter {
	meter, _ := ctx.Value(sizeKey{}).(*sizeMeter)
	return meter
}

func (s *sizeMeter) read(m *model.Model, r model.Record) error {
	if s == nil || s.seen[recordKey{m, idOf(r)}] {
		return nil
	}
	s.seen[recordKey{m, idOf(r)}] = true
	return s.spend(recordBytes + newTextBytes(Change{Model: m, After: r}))
}

func (s *sizeMeter) wrote(c Change) error {
	if s == nil || c.After == nil {
		return nil
	}
	if c.Before == nil {
		s.seen[c.key()] = true
	}
	return s.spend(newTextBytes(c))
}

func (s *sizeMeter) spend(bytes int) error {
	if s.left -= bytes; s.left < 0 {
		return errPastBound
	}
	return nil
}

// newTextBytes counts the texts that a change sets, with the escapes that the history gives them.
func newTextBytes(c Change) (bytes int) {
	for _, f := range c.Model.Fields {
		text, _ := c.After[f.Name].(string)
		if f.Kind != model.Text && f.Kind != model.Longtext || c.Before[f.Name] == text {
			continue
		}
		bytes += len(text)
		for _, b := range []byte(text) {
			if b < ' ' && b != '\n' && b != '\r' && b != '\t' || b == '<' || b == '>' || b == '&' {
				bytes += len(`u0000`)
			}
		}
	}
	return bytes
}
