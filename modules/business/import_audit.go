package business

import (
	"context"
	"errors"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/store"
)

// announce has the import on disk before it reads a row.
func (j *importJob) announce(ctx context.Context) error {
	j.queryID = ulid.Make().String()
	attempt := j.event(store.Attempted, struct {
		bulkAttempt
		File string `json:"file"`
	}{j.attempt(0), j.req.FileName})
	decision := j.event(store.Decided, struct {
		Decision string   `json:"decision"`
		Tables   []string `json:"tables_touched"`
	}{"ALLOW", []string{j.model.Name}})
	return j.store.Write(ctx, func(tx *store.Tx) error {
		tx.Audit(attempt, decision)
		return nil
	})
}

// settle records the outcome of run.
func (j *importJob) settle(tx *store.Tx, err error) {
	outcome := struct {
		Milliseconds int64  `json:"exec_ms"`
		Affected     int    `json:"rows_affected"`
		Skipped      int    `json:"rows_skipped"`
		Failed       int    `json:"rows_failed"`
		Class        string `json:"error_class,omitempty"`
		Message      string `json:"error_message,omitempty"`
	}{Milliseconds: j.store.Now().Sub(j.started).Milliseconds(), Skipped: j.report.Skipped, Failed: j.report.Failed}
	kind := store.Executed
	switch {
	case err == nil:
		outcome.Affected = j.report.Created
	case !errors.Is(err, errRehearsed):
		kind, outcome.Class, outcome.Message = store.Failed, "import_failed", err.Error()
	}
	tx.Audit(j.event(kind, outcome))
}

func (j *importJob) event(t store.EventType, payload any) *store.Event {
	e := store.NewEvent(t, j.req.Operator, payload)
	e.QueryID, e.Tool = j.queryID, "import"
	return e
}
