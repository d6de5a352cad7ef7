package store

import (
	"context"
	"slices"
	"sync"
)

// replicasFormat is the store format that added the table changes, and unsealed audit rows.
const replicasFormat = 21

// keptChanges is how many steps of the generation are remembered. A process that has
// missed more drops everything.
const keptChanges = 10_000

// A Version is how far a process has followed the store's changes.
type Version struct {
	// Era moves with each change that may concern everything, such as one of the tools. It
	// means nothing to another process.
	Era int64

	Generation int64
}

// A Basis is what a cached answer or a decision rests on.
type Basis struct {
	// Generation was seen before the subjects were read.
	Generation int64

	// Subjects has a user's name, a credential's id and a session's id, or some of them.
	Subjects [3]string
}

// Invalidate moves the generation when the transaction commits. A change that
// takes a right away, ends a session or alters the tools must call it, or
// InvalidateFor: no call that was authorized before the change can then be recorded, or run.
func (t *Tx) Invalidate() { t.invalidate = true }

// InvalidateFor is Invalidate for a change that concerns only one user, credential or
// session, given by its name or id. What rests on others stays cached.
func (t *Tx) InvalidateFor(subject string) {
	if !slices.Contains(t.subjects, subject) {
		t.subjects = append(t.subjects, subject)
	}
}

// queueChanges takes one step for each subject, or one without a row for everything.
func (t *Tx) queueChanges() {
	const step = `UPDATE chain SET generation = generation + 1`
	switch {
	case !t.invalidate && len(t.subjects) == 0:
		return
	case t.invalidate || t.store.lacksChanges:
		t.Queue(step)
	default:
		for _, subject := range t.subjects {
			t.Queue(step)
			t.Queue(`INSERT INTO changes (generation, subject) SELECT generation, $1 FROM chain`, subject)
		}
		t.Queue(`DELETE FROM changes WHERE generation <= (SELECT generation FROM chain) - $1`, keptChanges)
	}
	t.chain = nil
}

// KnownVersion asks nothing of the store, and so may be behind it.
func (s *Store) KnownVersion() Version {
	s.changes.mu.RLock()
	defer s.changes.mu.RUnlock()
	return s.changes.at
}

// CurrentVersion reads the changes since KnownVersion. While there are none, that is one row.
func (s *Store) CurrentVersion(ctx context.Context) (Version, error) {
	generation, err := s.Generation(ctx)
	if err == nil {
		err = s.followChanges(ctx, s, generation)
	}
	return s.KnownVersion(), err
}

// followChanges brings KnownVersion up to a generation that r has just given.
func (s *Store) followChanges(ctx context.Context, r Reader, generation int64) error {
	if generation == s.KnownVersion().Generation {
		return nil
	}
	return s.changes.catchUp(ctx, r)
}

// Changed reports whether a change up to KnownVersion concerns a basis of this era.
func (s *Store) Changed(b Basis) bool {
	l := &s.changes
	l.mu.RLock()
	defer l.mu.RUnlock()
	if b.Generation == l.at.Generation {
		return false
	}
	return b.Generation < l.floor || b.Generation > l.at.Generation ||
		slices.ContainsFunc(b.Subjects[:], func(subject string) bool { return l.latest[subject] > b.Generation })
}

// Changed is Store.Changed, up to the transaction's commit. It locks the chain, as Generation does.
func (t *Tx) Changed(ctx context.Context, bases ...Basis) (bool, error) {
	_, err := t.lockChanges(ctx)
	return slices.ContainsFunc(bases, t.store.Changed), err
}

// lockChanges is Generation, and brings KnownVersion up to it.
func (t *Tx) lockChanges(ctx context.Context) (generation int64, err error) {
	if generation, err = t.Generation(ctx); err == nil {
		err = t.store.followChanges(ctx, t, generation)
	}
	return generation, err
}

type change struct {
	generation int64
	subject    string
}

// A changeLog is what a process knows of the table changes.
type changeLog struct {
	mu sync.RWMutex
	at Version

	// latest has each subject's last change after the generation floor.
	latest map[string]int64
	floor  int64
}

func (l *changeLog) catchUp(ctx context.Context, r Reader) error {
	l.mu.RLock()
	since := l.at.Generation
	l.mu.RUnlock()
	var current int64
	steps, err := Collect(ctx, r, func(row Row) (c change, err error) {
		err = row.Scan(&current, &c.generation, &c.subject)
		return c, err
	}, `SELECT chain.generation, COALESCE(changes.generation, 0), COALESCE(subject, '')
		FROM chain LEFT JOIN changes ON changes.generation > $1 ORDER BY 2`, since)
	if err != nil {
		return err
	} else if len(steps) == 0 {
		return ErrNotFound
	}
	l.learn(since, current, steps)
	return nil
}

// learn takes the store's answer to the question what came after since. Answers may
// overtake each other, so only one below its own since tells of a store that was put back.
func (l *changeLog) learn(since, current int64, steps []change) {
	l.mu.Lock()
	defer l.mu.Unlock()
	known := l.at.Generation
	if current == known || since <= current && current < known {
		return
	}
	steps = slices.DeleteFunc(steps, func(c change) bool { return c.generation <= known })
	explained := int64(len(steps)) == current-known
	if !explained {
		l.at.Era++
	}
	if l.at.Generation = current; !explained || len(l.latest) > keptChanges {
		l.latest, l.floor = map[string]int64{}, current
		return
	}
	for _, c := range steps {
		l.latest[c.subject] = c.generation
	}
}
