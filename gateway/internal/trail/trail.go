// Package trail finds things in the audit log, for people.
//
// Every call waits for the commit of its audit rows, so the log has no index
// that would serve a search. This package follows behind instead. It cuts the
// log into blocks, and groups the rows of each by what a search can ask for.
// A search reads that summary, and then only the rows that it shows.
//
// A block is written once, by whichever replica comes first. One that starts
// before the log's oldest row is ignored, and what remains of it is summarized
// anew.
package trail

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

const summarizeInterval = 5 * time.Second

// A Trail is safe for concurrent use.
type Trail struct {
	store *store.Store
	log   *slog.Logger

	// checks carries requests to Run. checking is closed when the one under way ends.
	checks   chan struct{}
	mu       sync.Mutex
	checking chan struct{}
}

// New returns the trail of a store's audit log.
func New(s *store.Store, log *slog.Logger) *Trail {
	return &Trail{store: s, log: log, checks: make(chan struct{}, 1)}
}

// Run keeps the summary up and checks the chain when asked, until ctx ends.
func (t *Trail) Run(ctx context.Context) {
	ticker := time.NewTicker(summarizeInterval)
	defer ticker.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-t.checks:
			err = t.verifyAndSave(ctx)
		case <-ticker.C:
			// Only whole blocks, so that a quiet gateway doesn't get one for each call.
			_, err = t.summarize(ctx, blockRows, time.Now().Add(summarizeInterval))
		}
		if err != nil && ctx.Err() == nil {
			t.log.Warn("the audit log could not be summarized or checked", "error", err)
		}
	}
}

// CatchUp summarizes the rows that exist now. It reports false if some are left
// after the timeout. Searches see only what is summarized.
func (t *Trail) CatchUp(ctx context.Context, timeout time.Duration) (bool, error) {
	return t.summarize(ctx, 1, time.Now().Add(timeout))
}

// Sweep drops the summary of deleted rows, a few blocks in a transaction.
func (t *Trail) Sweep(ctx context.Context) error {
	for {
		var first, oldest int64
		err := t.store.QueryRow(ctx, `SELECT COALESCE((SELECT min(block) FROM audit_blocks), 0),
			COALESCE((SELECT min(seq) FROM audit), (SELECT max(last_seq) + 1 FROM audit_blocks), 0)`).Scan(&first, &oldest)
		if err != nil || first == 0 || first >= oldest {
			return err
		}
		err = t.store.Write(ctx, func(tx *store.Tx) error {
			for _, table := range []string{"audit_blocks", "audit_groups", "audit_plans", lateRowsTable} {
				if _, err := tx.Exec(ctx, `DELETE FROM `+table+` WHERE block < $1`, min(oldest, first+2*blockRows)); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}
