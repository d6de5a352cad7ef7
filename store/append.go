package store

import (
	"context"
	"fmt"
)

// Append commits the events that pick chooses for the store's generation, which
// can't move before they are on disk. pick may be asked twice, and only its last
// answer counts.
func (s *Store) Append(ctx context.Context, pick func(generation int64) []*Event) error {
	return s.AppendTallied(ctx, nil, pick)
}

// AppendTallied is Append, and in the same round trips adds tallies and sets their totals.
func (s *Store) AppendTallied(ctx context.Context, tallies []Tally, pick func(generation int64) []*Event) error {
	if last := s.lastChain.Load(); last != nil {
		if done, err := s.appendAfter(ctx, *last, pick(last.generation), tallies); done || err != nil {
			return err
		}
	}
	return s.Write(ctx, func(tx *Tx) error {
		generation, err := tx.Generation(ctx)
		if err == nil {
			tx.Audit(pick(generation)...)
			tx.tallies = tallies
		}
		return err
	})
}

// appendAfter saves reading the chain, and writes nothing if another process
// has moved it. Every tool call waits for this.
func (s *Store) appendAfter(ctx context.Context, last chainState, events []*Event, tallies []Tally) (done bool, err error) {
	if len(events)+len(tallies) == 0 {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, txTimeout)
	defer cancel()
	next := s.linkEvents(last, events)
	if s.dialect == SQLite {
		done, err = s.appender.append(ctx, s.writer, last, next, events, tallies)
	} else {
		done, err = pastEndedConnections(func() (bool, error) {
			return appendInOneTrip(ctx, s.writer, appendArgs(last, next, events), traceIDs(events), tallies)
		})
	}
	if err != nil {
		s.lastChain.Store(nil)
		return false, fmt.Errorf("%w: append to the audit log: %w", ErrUnavailable, err)
	}
	if done {
		s.lastChain.Store(&next)
	}
	return done, nil
}

func appendInOneTrip(ctx context.Context, w postgresWriter, args []any, traces []string, tallies []Tally) (done bool, err error) {
	if len(tallies) > 0 {
		return appendTallied(ctx, w, args, traces, tallies)
	}
	statement := appendPostgres
	if traces != nil {
		statement, args = appendTracedPostgres, append(args, traces)
	}
	result, err := w.ExecContext(ctx, statement, args...)
	if err != nil {
		return false, err
	}
	written, err := result.RowsAffected()
	return written > 0, err
}

// appendPostgres takes a column's values as one array, so that one prepared
// statement serves groups of any size.
const appendPostgres = `WITH ` + moveHeadPostgres + ` ` + insertEventsPostgres

const appendTracedPostgres = `WITH ` + moveHeadPostgres + ` INSERT INTO audit (` + eventColumns + `, trace_id)
	SELECT e.* FROM moved, unnest(` + eventArrays + `, $21::text[]) AS e`

const moveHeadPostgres = `moved AS (UPDATE chain SET generation = $1, head = $2 WHERE generation = $3 AND head = $4 RETURNING 1)`

const insertEventsPostgres = `INSERT INTO audit (` + eventColumns + `) SELECT e.* FROM moved, unnest(` + eventArrays + `) AS e`

const eventArrays = `$5::text[], $6::text[], $7::text[], $8::text[], $9::text[],
		$10::text[], $11::text[], $12::text[], $13::text[], $14::text[], $15::text[], $16::text[],
		$17::int8[], $18::int8[], $19::int4[], $20::bytea[]`

// traceIDs is nil if no event has a trace.
func traceIDs(events []*Event) (ids []string) {
	for i, e := range events {
		if e.TraceID == "" {
			continue
		}
		if ids == nil {
			ids = make([]string, len(events))
		}
		ids[i] = e.TraceID
	}
	return ids
}

func appendArgs(last, next chainState, events []*Event) []any {
	n := len(events)
	texts, numbers, hashes := make([]string, 12*n), make([]int64, 3*n), make([][]byte, n)
	for i, e := range events {
		for column, text := range e.texts() {
			texts[column*n+i] = *text
		}
		texts[11*n+i] = string(e.Payload)
		numbers[i], numbers[n+i], numbers[2*n+i], hashes[i] = e.seq, e.Time, e.SchemaVersion, e.Hash
	}
	args := []any{next.generation, next.encoded, last.generation, last.encoded}
	for column := range 12 {
		args = append(args, texts[column*n:][:n])
	}
	return append(args, numbers[:n], numbers[n:2*n], numbers[2*n:], hashes)
}
