package record

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// maxRowLocks keeps a write within its share of Postgres's table of locks, which has
// 64 for each connection by default. One that needs more takes its models' turn.
const maxRowLocks = 64

// errStartAgain ends a try of WriteOne.
var errStartAgain = errors.New("the write must start again with other locks")

// A lockKey is an advisory lock on a record, a value of a field or a sequence. Two
// things with one key only share a lock.
type lockKey int64

func keyOf(parts ...any) lockKey {
	h := fnv.New64a()
	_, _ = fmt.Fprintln(h, parts...) // a hash never fails
	return lockKey(h.Sum64())
}

// recordLock also covers the record's lines. That of a Single model needs no id.
func recordLock(m *model.Model, id string) lockKey {
	if m.Single {
		id = ""
	}
	return keyOf("record", m.Name, id)
}

// valueLock covers which records have the value, also if none does.
func valueLock(f *model.Field, v any) lockKey { return keyOf("value", f.Model.Name, f.Name, v) }

func sequenceLock(f *model.Field) lockKey { return keyOf("sequence", f.Model.Name, f.Name) }

// A lockList has true for a lock that is held alone, and false for a shared one.
type lockList map[lockKey]bool

func (l lockList) add(key lockKey, alone bool) { l[key] = l[key] || alone }

// addRefs keeps what a record refers to from being deleted. It also covers the row locks
// of the foreign keys, for which a write would otherwise wait out of order.
func (l lockList) addRefs(m *model.Model, r model.Record) {
	for _, f := range m.Fields {
		if id, set := r[f.Name].(string); set && f.Kind == model.Ref {
			l.add(recordLock(f.To, id), f == m.Parent)
		}
	}
}

// addValues has the values that a change takes or frees, where a rule asks who has one.
func (l lockList) addValues(m *model.Model, before, after model.Record) {
	for _, f := range m.Fields {
		if asked := f.Unique && f.Kind != model.Sequence || f.Sought; !asked || before[f.Name] == after[f.Name] {
			continue
		}
		for _, v := range []any{before[f.Name], after[f.Name]} {
			if v != nil {
				l.add(valueLock(f, v), true)
			}
		}
	}
}

// arguments are the keys in order, and whether each is held alone.
func (l lockList) arguments() []any {
	keys, alone := make([]int64, len(l)), make([]bool, len(l))
	for i, key := range slices.Sorted(maps.Keys(l)) {
		keys[i], alone[i] = int64(key), l[key]
	}
	return []any{keys, alone}
}

// rowLocks are those of one try of WriteOne.
type rowLocks struct {
	// held includes those that the try has failed to get.
	held lockList

	// unseen are the try's new records, which nobody else can ask for.
	unseen map[lockKey]bool

	// missed says that the try is over, and needsTurn that row locks won't do.
	missed, needsTurn bool
}

// hold takes the locks that list adds, and does nothing unless the Writer is WriteOne's. It
// never waits, as it can't keep an order: if another write is in the way, the try ends.
func (w *Writer) hold(ctx context.Context, list func(lockList)) error {
	r := w.rows
	if r == nil {
		return nil
	}
	wanted := lockList{}
	list(wanted)
	maps.DeleteFunc(wanted, func(key lockKey, alone bool) bool {
		heldAlone, held := r.held[key]
		return r.unseen[key] || held && (heldAlone || !alone)
	})
	maps.Copy(r.held, wanted)
	if len(r.held) > maxRowLocks {
		return w.needTurn()
	}
	if !r.missed && len(wanted) > 0 {
		err := w.tx.QueryRow(ctx, `SELECT NOT bool_and(CASE WHEN alone THEN pg_try_advisory_xact_lock(key) ELSE pg_try_advisory_xact_lock_shared(key) END)
			FROM unnest($1::bigint[], $2::boolean[]) AS wanted (key, alone)`, wanted.arguments()...).Scan(&r.missed)
		if err != nil {
			return err
		}
	}
	if r.missed {
		return errStartAgain
	}
	return nil
}

func (w *Writer) holdOne(ctx context.Context, key lockKey, alone bool) error {
	return w.hold(ctx, func(l lockList) { l.add(key, alone) })
}

func (w *Writer) holdRecords(ctx context.Context, m *model.Model, ids []any, alone bool) error {
	return w.hold(ctx, func(l lockList) {
		for _, id := range ids {
			l.add(recordLock(m, id.(string)), alone)
		}
	})
}

// holdChanges takes what storing the changes needs.
func (w *Writer) holdChanges(ctx context.Context, changes []Change) error {
	return w.hold(ctx, func(l lockList) {
		for _, c := range changes {
			l.add(recordLock(c.Model, c.ID()), true)
			l.add(recordLock(c.Model.Owner(), c.OwnerID()), true)
			l.addRefs(c.Model, c.After)
			l.addValues(c.Model, c.Before, c.After)
		}
	})
}

// needTurn ends a try of WriteOne that has come to work which row locks don't cover.
func (w *Writer) needTurn() error {
	if w.rows == nil {
		return nil
	}
	w.rows.missed, w.rows.needsTurn = true, true
	return errStartAgain
}
