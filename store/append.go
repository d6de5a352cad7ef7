package store

import (
	"context"
	"errors"
)

// An Entry is audit rows that are written together or not at all.
type Entry struct {
	Events []*Event

	// Basis is what a decision rests on. The zero Basis is never stale.
	Basis Basis

	// Stale is set by AppendEntries if Basis has changed. The events were not written.
	Stale bool
}

// AppendEntries commits the entries whose basis holds when they reach the disk, adds the
// tallies and sets their totals. It returns the generation of that commit. It waits for
// no caller's connection, nor for the seal, so an event's Hash may stay unset.
// After an error, the rows may have been written.
func (s *Store) AppendEntries(ctx context.Context, tallies []Tally, entries []Entry) (generation int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, txTimeout)
	defer cancel()
	if s.sealsBehind() {
		return s.appendUnsealed(Urgent(ctx), tallies, entries)
	}
	// The chain is mostly where this process left it, which saves reading it.
	if last := s.lastChain.Load(); s.dialect == SQLite && s.room.letsCallsPass() && last != nil && last.generation == s.KnownVersion().Generation {
		if done, err := s.appendAfter(ctx, *last, s.freshEvents(entries), tallies); done || err != nil {
			return last.generation, err
		}
	}
	err = s.Write(ctx, func(tx *Tx) (err error) {
		generation, err = tx.lockChanges(ctx)
		tx.events, tx.tallies = s.freshEvents(entries), tallies
		return err
	})
	return generation, err
}

// freshEvents marks the entries that are known to be stale, and returns the events of the others.
func (s *Store) freshEvents(entries []Entry) (events []*Event) {
	for i := range entries {
		e := &entries[i]
		if e.Stale = e.Basis.Generation != 0 && s.Changed(e.Basis); !e.Stale {
			events = append(events, e.Events...)
		}
	}
	return events
}

// appendAfter is for SQLite. It writes nothing if another process has moved the chain.
func (s *Store) appendAfter(ctx context.Context, last chainState, events []*Event, tallies []Tally) (done bool, err error) {
	if len(events)+len(tallies) == 0 {
		return true, nil
	}
	next := s.linkEvents(last, events)
	if done, err = s.appender.append(ctx, s.writer, last, next, events, tallies); err != nil {
		s.lastChain.Store(nil)
		return false, appendError(err)
	}
	if done {
		s.lastChain.Store(&next)
	}
	return done, nil
}

// Append commits the events that pick chooses for the store's generation, which
// can't move before they are on disk. It holds up every replica for longer than
// AppendEntries does.
func (s *Store) Append(ctx context.Context, pick func(generation int64) []*Event) error {
	return s.AppendTallied(ctx, nil, pick)
}

// AppendTallied is Append, and in the same round trips adds tallies and sets their totals.
func (s *Store) AppendTallied(ctx context.Context, tallies []Tally, pick func(generation int64) []*Event) error {
	return s.Write(ctx, func(tx *Tx) error {
		generation, err := tx.Generation(ctx)
		if err == nil {
			tx.events, tx.tallies = pick(generation), tallies
		}
		return err
	})
}

// appendToOldPostgres lets a backup or a key rotation record itself in a store that is
// not migrated yet.
func (t *Tx) appendToOldPostgres(_ context.Context, next chainState) error {
	if len(t.tallies) > 0 {
		return errors.New("budgets are counted only in a store of the newest format")
	}
	for _, e := range t.events {
		_, values := e.insertSQLite(nil)
		columns := eventColumns
		if e.TraceID != "" {
			columns += ", trace_id"
		}
		t.Queue(`INSERT INTO audit (`+columns+`) VALUES `+Placeholders(1, len(values)), values...)
	}
	t.Queue(`UPDATE chain SET head = $1`, next.encoded)
	return nil
}
