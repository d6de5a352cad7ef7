package trail

import (
	"context"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

// oldestSeq is NULL for an empty log, and then no block compares above it.
const oldestSeq = `(SELECT min(seq) FROM audit)`

// summarize adds blocks until the summary has the rows that exist now, and
// reports false if the deadline comes first. It leaves the newest rows alone
// while they are fewer than minRows.
func (t *Trail) summarize(ctx context.Context, minRows int64, deadline time.Time) (done bool, err error) {
	for {
		g, err := firstGap(ctx, t.store)
		if err != nil {
			return false, err
		}
		if g.atEnd && g.size() < minRows {
			return true, nil
		}
		b, err := readBlock(ctx, t.store, g)
		if err != nil {
			return false, err
		}
		saved, err := t.saveIfStillMissing(ctx, b)
		if err != nil {
			return false, err
		}
		// To look for another gap would never end on a busy gateway.
		if saved && g.atEnd && b.last >= g.last {
			return true, nil
		}
		if time.Now().After(deadline) {
			return false, nil
		}
	}
}

// saveIfStillMissing reports false if, since b was read, another replica has
// summarized its rows or a deletion has removed some.
func (t *Trail) saveIfStillMissing(ctx context.Context, b *block) (saved bool, err error) {
	err = t.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Lock(ctx, "audit summary"); err != nil {
			return err
		}
		g, err := firstGap(ctx, tx)
		if err != nil {
			return err
		}
		saved = b.first == g.first && b.last <= g.last
		if !saved {
			return nil
		}
		return b.insert(ctx, tx)
	})
	return saved, err
}

// A gap is a run of audit rows that no block covers.
type gap struct {
	// first and last are seqs, and both are included. An empty gap has first above last.
	first, last int64

	// atEnd is set if no block follows, so the gap grows with the log.
	atEnd bool
}

func (g gap) size() int64 { return g.last - g.first + 1 }

// firstGap finds the oldest rows that the summary lacks. They follow the last
// block, unless a deletion has cut into a block: then they are what it left.
func firstGap(ctx context.Context, r store.Reader) (gap, error) {
	var oldest, newest, firstSummarized, lastSummarized int64
	err := r.QueryRow(ctx, `SELECT
		COALESCE(`+oldestSeq+`, 1),
		COALESCE((SELECT max(seq) FROM audit), 0),
		COALESCE((SELECT min(block) FROM audit_blocks WHERE block >= `+oldestSeq+`), 0),
		COALESCE((SELECT last_seq FROM audit_blocks WHERE block >= `+oldestSeq+` ORDER BY block DESC LIMIT 1), 0)`,
	).Scan(&oldest, &newest, &firstSummarized, &lastSummarized)
	if err != nil {
		return gap{}, err
	}
	if firstSummarized > oldest {
		return gap{first: oldest, last: firstSummarized - 1}, nil
	}
	return gap{first: max(oldest, lastSummarized+1), last: newest, atEnd: true}, nil
}
