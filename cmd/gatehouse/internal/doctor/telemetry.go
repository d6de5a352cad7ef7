package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/auditexport"
	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/settings"
	"github.com/gatehouse/gatehouse/store"
)

const (
	// cursorFormat is the first format of the store that can have an export cursor.
	cursorFormat = 19

	// longWait is well past the longest pause between two tries to send.
	longWait = 10 * time.Minute
)

// checkTelemetry reads the variables as `serve` does.
func (e *checker) checkTelemetry() {
	to, warnings := settings.ReadTelemetry(e.Getenv, true)
	e.exportsAudit = to.Logs != nil
	for _, warning := range warnings {
		e.warn("telemetry", warning, "Correct it, or unset it for gatehouse.")
	}
}

func (e *checker) checkAuditExport(ctx context.Context, st *store.Store) {
	const check = "audit export"
	switch position, err := auditexport.PositionOf(ctx, st); {
	case errors.Is(err, auditexport.ErrNoCursor):
	case err != nil:
		e.fail(check, err.Error(), "If the store is damaged, use `gatehouse restore`.")
	case !e.exportsAudit:
		e.warn(check, fmt.Sprintf("it is off under these settings, but its cursor keeps each unsent row from deletion: %d so far", position.Waiting),
			"Run doctor with the OTEL_* variables of `gatehouse serve`. If the export has ended, run `gatehouse audit cursor --drop`.")
	case position.Waiting > 0 && st.Now().Sub(position.OldestWaiting) > longWait:
		e.warn(check, fmt.Sprintf("rows have waited since %s, and can't be deleted: %d so far", position.OldestWaiting.Format(time.RFC3339), position.Waiting),
			"Check that `gatehouse serve` runs, and look in its log for the collector's status.")
	default:
		e.pass(check, "no row has waited long for the collector")
	}
}
