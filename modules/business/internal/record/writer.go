package record

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// A Writer writes records in one transaction. A write that is refused changes
// nothing, and leaves the transaction usable, unless the Writer is WriteOne's.
type Writer struct {
	tx    *store.Tx
	now   time.Time
	stamp string // now, as a Datetime

	locked   map[*model.Model]bool
	lastID   map[*model.Model]ulid.ULID
	singleID map[*model.Model]string
	log      []Change

	// rows is nil unless row locks stand in for the models' turn.
	rows *rowLocks

	// clocked is nil unless TraceClock was called.
	clocked map[fieldValue]string

	writeState
}

// writeState is what a Writer remembers during one write. Its locks keep it true.
type writeState struct {
	stage int64

	// deferred leaves writes in the log and in these maps, until flush.
	deferred bool

	// refreshLater is the record whose lines an effect is changing one by one.
	refreshLater recordKey

	// together makes each write a part of this one.
	together bool

	// records has nil for an id that is known not to exist.
	records map[recordKey]model.Record
	lines   map[recordKey][]model.Record
	taken   map[fieldValue]bool

	// counters have numbers that were given out and are not yet stored.
	counters map[string]int64

	depth, effects int
}

// NewWriter returns a Writer whose writes all happen at now.
func NewWriter(tx *store.Tx, now time.Time) *Writer {
	return &Writer{
		tx: tx, now: now.UTC(), stamp: now.UTC().Format(model.DatetimeLayout),
		locked: map[*model.Model]bool{}, lastID: map[*model.Model]ulid.ULID{}, singleID: map[*model.Model]string{},
	}
}

// Now is when the writes happen.
func (w *Writer) Now() time.Time { return w.now }

// Changes has one Change for each record written, in the order of their first
// writes, with the first Before and the last After.
func (w *Writer) Changes() []Change { return merge(w.log) }

func merge(log []Change) []Change {
	var changes []Change
	at := map[recordKey]int{}
	for _, c := range log {
		key := c.key()
		if i, seen := at[key]; seen {
			first := &changes[i]
			first.After, first.LinesAfter, first.Erased = c.After, c.LinesAfter, first.Erased || c.Erased
			continue
		}
		at[key], changes = len(changes), append(changes, c)
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return c.Before == nil && c.After == nil })
}

func (c Change) key() recordKey { return recordKey{c.Model, c.ID()} }

func (w *Writer) forget() {
	w.writeState = writeState{
		records: map[recordKey]model.Record{}, lines: map[recordKey][]model.Record{},
		taken: map[fieldValue]bool{}, counters: map[string]int64{},
	}
}

// atomically undoes a write that is refused, as an effect may be after much is stored.
func (w *Writer) atomically(ctx context.Context, m *model.Model, write func() error) error {
	if w.together {
		w.effects = 0
		return write()
	}
	w.forget()
	if w.rows != nil {
		return explainConstraint(m, write())
	}
	if err := w.Lock(ctx, m); err != nil {
		return err
	}
	if _, err := w.tx.Exec(ctx, `SAVEPOINT record`); err != nil {
		return err
	}
	logged := len(w.log)
	outcome := explainConstraint(m, write())
	if _, refused := errors.AsType[*Refusal](outcome); refused {
		w.log = w.log[:logged]
		if _, err := w.tx.Exec(ctx, `ROLLBACK TO record`); err != nil {
			return err
		}
	} else if outcome != nil {
		return outcome
	}
	if _, err := w.tx.Exec(ctx, `RELEASE record`); err != nil {
		return err
	}
	return outcome
}

func explainConstraint(m *model.Model, err error) error {
	switch {
	case errors.Is(err, store.ErrReferenced):
		return refuse("", "the kept records of an uninstalled module still refer to this %s: install that module again and change them first", m.Noun())
	case errors.Is(err, store.ErrDuplicate):
		return refuse("", "this would repeat a value that must be unique, such as a number that an earlier format gave out: ask an administrator to check the module")
	}
	return err
}

// writeRow runs a write of one record, and returns it as its effects left it.
func (w *Writer) writeRow(ctx context.Context, m *model.Model, write func() (id string, err error)) (row Row, err error) {
	err = w.atomically(ctx, m, func() error {
		id, err := write()
		if err == nil {
			row, err = w.load(ctx, m, id)
			row.Values = maps.Clone(row.Values) // Changes has the original
		}
		return err
	})
	return row, err
}
