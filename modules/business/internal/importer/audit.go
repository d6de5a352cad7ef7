package importer

import (
	"context"
	"errors"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/modules/business/internal/bulk"
	"github.com/gatehouse/gatehouse/store"
)

// auditStart has the import on disk before it reads a row.
func (j *job) auditStart(ctx context.Context) error {
	j.queryID = ulid.Make().String()
	attempt := j.event(store.Attempted, struct {
		bulk.Attempt
		File string `json:"file"`
	}{j.bulk.Attempt(0), j.req.FileName})
	decision := j.event(store.Decided, struct {
		Decision string   `json:"decision"`
		Tables   []string `json:"tables_touched"`
	}{"ALLOW", []string{j.bulk.Model.Name}})
	err := j.store.Write(ctx, func(tx *store.Tx) error {
		tx.Audit(attempt, decision)
		return nil
	})
	j.auditID = decision.ID
	return err
}

// auditOutcome records the outcome of run.
func (j *job) auditOutcome(tx *store.Tx, err error) {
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
		outcome.Affected = j.report.Created + j.report.Updated
	case !errors.Is(err, errDryRun):
		kind, outcome.Class, outcome.Message = store.Failed, "import_failed", err.Error()
	}
	tx.Audit(j.event(kind, outcome))
}

func (j *job) event(t store.EventType, payload any) *store.Event {
	e := store.NewEvent(t, j.req.Operator, payload)
	e.QueryID, e.Tool = j.queryID, "import"
	return e
}
