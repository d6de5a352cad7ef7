package pgexec

import (
	"context"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

const (
	// rowCopies are a row as it came, as it is kept, and as JSON.
	rowCopies = 3

	// valueBytes is a value's place in a row that is kept.
	valueBytes = 32

	// smallResult bounds the caps under which a read is not counted as it arrives. The
	// pool's size then bounds such reads, and the gateway counts their answers.
	smallResult = 256 << 10

	// A transaction's rows are counted in steps. Past maxCounted it is the one large request
	// of the gateway, and its own limits bound it: not all that it reads is kept.
	countStep  = 64 << 10
	maxCounted = 160 << 20
)

// Read runs a statement in a read-only transaction. That takes one round trip,
// unless a parameter is a list, a column's type must be looked up, or it is long
// and goes through a pooler. It runs again if its rows had to wait for memory.
func (p *Pool) Read(ctx context.Context, s Session, st Statement) (Result, error) {
	if st.MaxBytes <= smallResult {
		return p.read(ctx, s, st)
	}
	return p.readLarge(ctx, s, st)
}

func (p *Pool) readLarge(ctx context.Context, s Session, st Statement) (result Result, err error) {
	err = tool.MemoryOf(ctx).Gather(ctx, func(grow func(int) bool) (err error) {
		full := false
		st.grow = func(bytes int) bool {
			full = !grow(bytes)
			return !full
		}
		if result, err = p.read(ctx, s, st); full {
			result = Result{}
		}
		return err
	})
	return result, err
}

// A txMeter counts the rows of a transaction. It waits with the connection in hand, as
// nothing in a transaction is sent twice.
type txMeter struct {
	ctx               context.Context
	reserved, pending int

	// refusal must fail the transaction, as rows were skipped.
	refusal error
}

func (m *txMeter) grow(bytes int) bool {
	if m.pending += bytes; m.refusal == nil && m.pending >= countStep {
		step := min(m.pending, maxCounted-m.reserved)
		if m.refusal = tool.MemoryOf(m.ctx).Reserve(m.ctx, step); m.refusal == nil {
			m.reserved, m.pending = m.reserved+step, 0
		}
	}
	return m.refusal == nil
}

func (m *txMeter) failure() error { return m.refusal }

func (m *txMeter) release() { tool.MemoryOf(m.ctx).Release(m.reserved) }
