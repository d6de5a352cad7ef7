package store

import (
	"context"
	"database/sql"
	"fmt"
)

// Append commits the events that pick chooses for the store's generation, which
// can't move before they are on disk. pick may be asked twice, and only its last
// answer counts.
func (s *Store) Append(ctx context.Context, pick func(generation int64) []*Event) error {
	if last := s.lastChain.Load(); s.dialect == Postgres && last != nil {
		if done, err := s.appendAfter(ctx, *last, pick(last.generation)); done || err != nil {
			return err
		}
	}
	return s.Write(ctx, func(tx *Tx) error {
		generation, err := tx.Generation(ctx)
		if err == nil {
			tx.Audit(pick(generation)...)
		}
		return err
	})
}

// appendAfter takes one round trip where a transaction takes four. It writes
// nothing if another process has moved the chain.
func (s *Store) appendAfter(ctx context.Context, last chainState, events []*Event) (done bool, err error) {
	if len(events) == 0 {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, txTimeout)
	defer cancel()
	next := s.link(last, events)
	args := appendArgs(last, next, events)
	result, err := pastEndedConnections(func() (sql.Result, error) { return s.writer.ExecContext(ctx, appendPostgres, args...) })
	var written int64
	if err == nil {
		written, err = result.RowsAffected()
	}
	if err != nil {
		s.lastChain.Store(nil)
		return false, fmt.Errorf("%w: append to the audit log: %w", ErrUnavailable, err)
	}
	if written > 0 {
		s.lastChain.Store(&next)
	}
	return written > 0, nil
}

// appendPostgres takes a column's values as one array, so that one prepared
// statement serves groups of any size.
const appendPostgres = `WITH moved AS (UPDATE chain SET generation = $1, head = $2 WHERE generation = $3 AND head = $4 RETURNING 1)
	INSERT INTO audit (` + eventColumns + `) SELECT e.* FROM moved, unnest($5::text[], $6::text[], $7::text[], $8::text[], $9::text[],
		$10::text[], $11::text[], $12::text[], $13::text[], $14::text[], $15::text[], $16::text[],
		$17::int8[], $18::int8[], $19::int4[], $20::bytea[]) AS e`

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

const (
	insertEvent = `INSERT INTO audit (` + eventColumns + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`
	moveHead    = `UPDATE chain SET generation = ?, head = ?`
)

// prepareAppend is needed because the SQLite driver caches no write while
// foreign keys are on, and preparing one costs more than running it.
func (s *Store) prepareAppend(ctx context.Context) (err error) {
	if s.dialect != SQLite {
		return nil
	}
	s.prepared = map[string]*sql.Stmt{}
	for _, query := range []string{insertEvent, moveHead} {
		if s.prepared[query], err = s.writer.PrepareContext(ctx, query); err != nil {
			return classify(err)
		}
	}
	return nil
}

func (t *Tx) appendSQLite(ctx context.Context, next chainState) error {
	values := make([]any, 0, eventColumnCount)
	for _, e := range t.events {
		if _, err := t.Exec(ctx, insertEvent, e.appendValues(values)...); err != nil {
			return err
		}
	}
	_, err := t.Exec(ctx, moveHead, next.generation, next.encoded)
	return err
}
