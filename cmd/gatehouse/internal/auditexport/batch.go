package auditexport

import (
	"context"
	"errors"
	"fmt"

	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/otlp"
	"github.com/gatehouse/gatehouse/store"
)

const (
	// A batch has at least one row, whatever its size. Collectors take 4 MiB by default.
	maxBatchRows  = 500
	maxBatchBytes = 1 << 20

	// maxRefusals is how often a row is refused alone before it is shortened. A
	// collector's passing fault must not cost a row its payload.
	maxRefusals = 3
)

// A row is an audit row with its number in the chain.
type row struct {
	*store.Event
	seq int64
}

// sendBatch makes one request, and returns the cursor after it. more is false once
// the export has caught up.
//
// A collector doesn't say which records it refused, so a refused batch is halved
// until the row stands alone.
func (e *Exporter) sendBatch(ctx context.Context, cursor string) (next string, more bool, err error) {
	rows, err := e.rowsAfter(ctx, cursor, e.batchRows+1)
	if err != nil || len(rows) == 0 {
		return cursor, false, err
	}
	records := e.records(rows[:min(len(rows), e.batchRows)])
	err = e.cfg.Client.Send(ctx, scopeName, records)
	if _, refused := errors.AsType[*otlp.RefusedError](err); refused {
		e.batchRows = max(1, len(records)/2)
		if len(records) > 1 {
			return cursor, true, nil
		}
		err = e.afterRefusal(ctx, rows[0], err)
	}
	if err != nil {
		return cursor, false, err
	}
	e.metrics.sent.Add(float64(len(records)))
	e.batchRows, e.refusals = min(2*e.batchRows, maxBatchRows), 0
	return rows[len(records)-1].ID, len(records) < len(rows), nil
}

// afterRefusal returns nil if the collector takes the row without its payload. That is
// tried only right after the whole row, so a collector that refuses everything for a
// while gets each row whole in the end.
func (e *Exporter) afterRefusal(ctx context.Context, r row, refusal error) error {
	if e.refusals++; e.refusals >= maxRefusals {
		refusal = e.cfg.Client.Send(ctx, scopeName, []*logspb.LogRecord{r.shortRecord(e.cfg.Store.Now())})
	}
	if refusal != nil {
		return fmt.Errorf("row %s: %w", r.ID, refusal)
	}
	e.metrics.shortened.Inc()
	e.cfg.Log.Warn("the collector took an audit row only without its payload: `gatehouse audit export` has it whole", "id", r.ID)
	return nil
}

// records ends before the row that would make the batch too large.
func (e *Exporter) records(rows []row) (records []*logspb.LogRecord) {
	now, size := e.cfg.Store.Now(), 0
	for _, r := range rows {
		record := r.record(now)
		if size += proto.Size(record); size > maxBatchBytes && len(records) > 0 {
			break
		}
		records = append(records, record)
	}
	return records
}

func (e *Exporter) rowsAfter(ctx context.Context, cursor string, limit int) ([]row, error) {
	events, err := e.cfg.Store.EventsSince(ctx, cursor, limit)
	if err != nil || len(events) == 0 {
		return nil, err
	}
	seqs := make(map[string]int64, len(events))
	err = e.cfg.Store.Query(ctx, `SELECT id, seq FROM audit WHERE id > $1 ORDER BY id LIMIT $2`, []any{cursor, len(events)}, func(r store.Row) error {
		var id string
		var seq int64
		err := r.Scan(&id, &seq)
		seqs[id] = seq
		return err
	})
	rows := make([]row, len(events))
	for i, event := range events {
		rows[i] = row{event, seqs[event.ID]}
	}
	return rows, err
}
