package record

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// maxTries is how often a write tries row locks, before it takes its models' turn.
const maxTries = 4

// An Aim is what is known of a write of one record before it runs. It only spares
// tries and round trips: the write locks whatever else it meets.
type Aim struct {
	Model *model.Model

	// Creates is false for a write of the record with the ID.
	Creates bool
	ID      string

	// Input has the inputs of the Action, if there is one.
	Action *model.Action
	Input  Input

	// Highest may be nil.
	Highest HighestIDs
}

// WriteOne gives write a Writer for one record and what follows from it. write may run
// several times, with all that it stored taken back in between. After an error, tx must
// be rolled back.
//
// On Postgres such writes run side by side. Each locks the records, values and sequences
// that it reads (shared) or changes (alone), until it commits. It waits only at its start,
// for the locks that it knows of, in one order. If it meets another that is taken, it lets
// go of all and starts again, knowing of that one too. So no two deadlock.
//
// The first locks travel with write's first statement. That must name no model's table: the
// driver may prepare it beforehand, which would lock the table ahead of an upgrade.
func WriteOne(ctx context.Context, tx *store.Tx, now time.Time, aim Aim, write func(*Writer) error) error {
	if tx.Dialect() == store.Postgres && (aim.Action == nil || !aim.Action.Erases) {
		known := aim.locks()
		for try := 0; try < maxTries && len(known) <= maxRowLocks; try++ {
			w := aim.writer(tx, now)
			w.rows = &rowLocks{held: known, unseen: map[lockKey]bool{}}
			tx.Queue(`SAVEPOINT try`)
			tx.Queue(lockModels, sharedTurn(aim.Model).arguments()...)
			tx.Queue(`SELECT CASE WHEN alone THEN pg_advisory_xact_lock(key) ELSE pg_advisory_xact_lock_shared(key) END
				FROM unnest($1::bigint[], $2::boolean[]) AS wanted (key, alone)`, known.arguments()...)
			if err := write(w); !w.rows.missed {
				return err
			}
			if _, err := tx.Exec(ctx, `ROLLBACK TO try`); err != nil {
				return err
			}
			if w.rows.needsTurn {
				break
			}
		}
	}
	w := aim.writer(tx, now)
	if err := w.Lock(ctx, aim.Model); err != nil {
		return err
	}
	return write(w)
}

func (a Aim) writer(tx *store.Tx, now time.Time) *Writer {
	w := NewWriter(tx, now)
	maps.Copy(w.lastID, a.Highest)
	return w
}

func (a Aim) locks() lockList {
	l, m := lockList{}, a.Model
	for _, other := range m.Set.Models() {
		if other.Single {
			l.add(recordLock(other, ""), false)
		}
	}
	if !a.Creates {
		l.add(recordLock(m, a.ID), true)
	}
	if a.Action != nil {
		if a.Action.Number != nil {
			l.add(sequenceLock(a.Action.Number), true)
		}
		if a.Action.Inputs != nil {
			l.addRefs(a.Action.Inputs, a.Input.Values)
		}
		return l
	}
	l.addRefs(m, a.Input.Values)
	l.addValues(m, nil, a.Input.Values)
	if m.Lines != nil {
		for _, line := range a.Input.Lines {
			l.addRefs(m.Lines, line)
			l.addValues(m.Lines, nil, line)
		}
	}
	if !a.Creates {
		return l
	}
	for _, f := range m.Fields {
		if f.NumberedAtCreate() {
			l.add(sequenceLock(f), true)
		}
		id, set := a.Input.Values[f.Name].(string)
		if set && slices.ContainsFunc(m.OnCreate.Effects, func(e model.Effect) bool { return e.Via == f }) {
			l.add(recordLock(f.To, id), true)
		}
	}
	return l
}
