package pgexec

import (
	"context"
	"errors"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

var errFull = errors.New("no memory")

// A tightMemory has room for so many bytes. A Gather gets all that it needs at its second try.
type tightMemory struct {
	tool.Memory
	room, held, tries int
}

func (m *tightMemory) Release(bytes int) { m.held -= bytes }

func (m *tightMemory) Reserve(_ context.Context, bytes int) error {
	if m.held+bytes > m.room {
		return errFull
	}
	m.held += bytes
	return nil
}

func (m *tightMemory) Gather(ctx context.Context, read func(func(int) bool) error) error {
	for {
		m.tries++
		fits := true
		if err := read(func(bytes int) bool { fits = m.tries > 1 || m.Reserve(ctx, bytes) == nil; return fits }); fits {
			return err
		}
	}
}

func TestALargeReadThatFindsNoRoomIsWholeAtItsNextTry(t *testing.T) {
	p, memory := open(t, newDatabase(t, ``)), &tightMemory{room: 1 << 20}
	st := statement(`SELECT repeat('x', 10000) FROM generate_series(1, 500)`)
	st.MaxBytes = 10 << 20
	result, err := p.Read(tool.WithMemory(t.Context(), memory), session("a"), st)
	if err != nil || result.Returned != 500 || result.Truncated || memory.tries != 2 {
		t.Errorf("%v, with %d rows after %d tries", err, result.Returned, memory.tries)
	}
}

func TestATransactionWhoseRowsFindNoRoomChangesNothing(t *testing.T) {
	p := open(t, newDatabase(t, `CREATE TABLE t (n int)`))
	work := func(tx *Tx) error {
		if _, err := tx.Run(statement(`INSERT INTO t VALUES (1)`), Check{}); err != nil {
			return err
		}
		_, _ = tx.Rows(Query{SQL: `SELECT repeat('x', 10000) FROM generate_series(1, 100)`}) // even if work passes over it
		return nil
	}
	memory := &tightMemory{room: 1 << 20}
	ctx := tool.WithMemory(t.Context(), memory)
	equal(t, errors.Is(p.Write(ctx, session("a"), work), errFull), true)
	equal(t, mustRead(t, p, `SELECT count(*) AS n FROM t`), `[{"n":0}]`)

	memory.room = 10 << 20
	equal(t, p.Write(ctx, session("a"), work), nil)
	equal(t, memory.held, 0)
	equal(t, p.Try(ctx, session("a"), work), nil)
	equal(t, memory.held > 1_000_000, true)
}
