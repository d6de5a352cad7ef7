package auditexport

import (
	"context"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

const (
	// leaseMargin is what a lease lasts beyond one request: for the store, and for clocks that differ.
	leaseMargin = 20 * time.Second

	// A lease that ends this much later than a new one would was taken before the clock stepped back.
	stepBack = 5 * time.Minute

	releaseTime = time.Second
)

var errNoLease = errors.New("another process sends the audit log")

func (e *Exporter) leaseEnd() int64 {
	return e.cfg.Store.Now().Add(e.cfg.Timeout + leaseMargin).UnixMilli()
}

// takeLease returns the cursor, or errNoLease. The lease and the cursor also move on a full
// disk, as only rows that were sent can be deleted. A cursor that was dropped to mend
// one is not made again until there is room.
func (e *Exporter) takeLease(ctx context.Context) (cursor string, err error) {
	if err := ensureCursor(ctx, e.cfg.Store); err != nil {
		return "", err
	}
	err = e.cfg.Store.Write(store.Essential(ctx), func(tx *store.Tx) error {
		return tx.QueryRow(ctx, `UPDATE audit_cursor SET sender = $1, lease_until = $2
			WHERE sender = $1 OR lease_until <= $3 OR lease_until > $4 RETURNING sent_through`,
			e.id, e.leaseEnd(), e.cfg.Store.Now().UnixMilli(), e.leaseEnd()+stepBack.Milliseconds()).Scan(&cursor)
	})
	if errors.Is(err, store.ErrNotFound) {
		return "", errNoLease
	}
	return cursor, err
}

// advance moves the cursor, and has the lease last until leaseEnd. It returns errNoLease
// if that was taken meanwhile: its new holder sends the same rows again.
func (e *Exporter) advance(ctx context.Context, cursor string, leaseEnd int64) error {
	moved, err := e.cfg.Store.Exec(store.Essential(ctx), `UPDATE audit_cursor SET sent_through = $1, lease_until = $2 WHERE sender = $3`, cursor, leaseEnd, e.id)
	if err == nil && moved == 0 {
		return errNoLease
	}
	return err
}

// releaseLease lets another process try, which may have a way to the collector.
func (e *Exporter) releaseLease(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTime)
	defer cancel()
	_, _ = e.cfg.Store.Exec(store.Essential(ctx), `UPDATE audit_cursor SET lease_until = 0 WHERE sender = $1`, e.id) // or else it runs out
}
