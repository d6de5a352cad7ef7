// Package auditexport sends the audit log to a collector as OTLP logs, in order and
// at least once.
//
// It reads committed rows from the store, so no call waits for it. The cursor in the
// store moves only past rows that the collector took, and the store deletes no row
// after it. Every server with a collector tries, and a lease lets one send at a time.
package auditexport

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/otlp"
	"github.com/gatehouse/gatehouse/store"
)

const (
	pollInterval = time.Second

	// maxBackoff bounds the pause after failures, and maxRetryAfter one that the collector asks for.
	maxBackoff    = 30 * time.Second
	maxRetryAfter = 5 * time.Minute
)

// Config is what an Exporter needs.
type Config struct {
	Store  *store.Store
	Client *otlp.LogClient
	Log    *slog.Logger

	// Timeout is that of one request to the collector.
	Timeout time.Duration
}

// An Exporter is one process's part in the export.
type Exporter struct {
	cfg     Config
	id      string
	metrics metrics

	// batchRows shrinks while the collector refuses batches.
	batchRows int

	// refusals counts how often in a row the collector has refused a single row.
	refusals int
}

// New makes the cursor if the store has none. The export then starts with the oldest row.
func New(ctx context.Context, cfg Config) (*Exporter, error) {
	e := &Exporter{cfg: cfg, id: rand.Text(), metrics: newMetrics(cfg.Store), batchRows: maxBatchRows}
	if err := ensureCursor(store.Essential(ctx), cfg.Store); err != nil {
		return nil, fmt.Errorf("set up the export of the audit log: %w", err)
	}
	return e, nil
}

// Run sends until stop is closed, and then once more. The end of ctx cuts that short.
func (e *Exporter) Run(ctx context.Context, stop <-chan struct{}) {
	failures, stopping := 0, false
	for {
		err := e.sendWaiting(ctx)
		switch {
		case err != nil:
			failures++
			e.metrics.errors.Inc()
			e.cfg.Log.Warn("audit rows were not sent, and wait in the store", "error", err)
		case failures > 0:
			failures = 0
			e.cfg.Log.Info("the export of the audit log goes on")
		}
		if stopping || ctx.Err() != nil {
			return
		}
		select {
		case <-stop:
			stopping = true
		case <-time.After(pauseAfter(err, failures)):
		}
	}
}

func pauseAfter(err error, failures int) time.Duration {
	pause := min(pollInterval<<min(max(failures-1, 0), 8), maxBackoff)
	if busy, ok := errors.AsType[*otlp.BusyError](err); ok {
		return max(pause, min(busy.RetryAfter, maxRetryAfter))
	}
	return pause
}

// sendWaiting sends until it has caught up, unless another process is at it. With
// nothing to send, it writes nothing to the store.
func (e *Exporter) sendWaiting(ctx context.Context) error {
	position, err := PositionOf(ctx, e.cfg.Store)
	if !errors.Is(err, ErrNoCursor) && (err != nil || position.Waiting == 0) {
		return err
	}
	cursor, err := e.takeLease(ctx)
	for more := true; more && err == nil; {
		if cursor, more, err = e.sendBatch(ctx, cursor); err != nil {
			e.releaseLease(ctx)
		} else if more {
			err = e.advance(ctx, cursor, e.leaseEnd())
		} else {
			err = e.advance(ctx, cursor, 0)
		}
	}
	if errors.Is(err, errNoLease) {
		return nil
	}
	return err
}
