package console

import (
	"encoding/csv"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/trail"
)

const auditExportBatch = 500

// exportAudit sends every line that the filter picks, a batch at a time.
func exportAudit(v *visit) error {
	f := readAuditFilter(v.r.Form)
	if len(f.Bad) > 0 {
		field := slices.Min(slices.Collect(maps.Keys(f.Bad)))
		return problem(http.StatusBadRequest, "The filter's field “"+field+"” is wrong. "+f.Bad[field])
	}
	behind, err := v.catchUp()
	if err != nil {
		return err
	}
	if behind {
		return problem(http.StatusServiceUnavailable, "The log is still being indexed, so the file would lack the newest lines. Try again shortly.")
	}
	agents, err := v.agentsOf("")
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	v.w.Header().Set("Content-Disposition", `attachment; filename="audit.csv"`)
	if err := v.writeAudit(f.filter, agents.labels()); err != nil {
		// A file that just ended here would pass for complete.
		v.Log.Warn("an export of the audit log was cut off", "error", err)
		panic(http.ErrAbortHandler)
	}
	return nil
}

func (v *visit) writeAudit(filter trail.Filter, labels map[string]string) error {
	out := csv.NewWriter(v.w)
	records := [][]string{{
		"time", "id", "event_type", "person", "agent", "credential_id", "what", "detail", "database", "tenant", "tables", "intent",
		"decision", "rule", "reason", "result", "decided_by", "rows_returned", "rows_affected", "error",
	}}
	for from := int64(0); ; records = nil {
		page, err := v.Trail.Search(v.ctx, filter, from, auditExportBatch)
		if err != nil {
			return err
		}
		for _, line := range describeLines(page.Lines, labels) {
			records = append(records, line.cells())
		}
		if err := out.WriteAll(records); err != nil || page.Next == 0 {
			return err
		}
		from = page.Next
	}
}

func (l auditLine) cells() []string {
	var returned, affected, failure string
	if outcome := l.Outcome(); outcome != nil {
		returned, affected, failure = strconv.Itoa(outcome.Fields.Returned), strconv.Itoa(outcome.Fields.Affected), outcome.Fields.Error
	}
	cells := []string{
		l.At().Format("2006-01-02T15:04:05.000Z"), l.ID, string(l.Type), l.User, l.Agent, l.Credential, l.What, l.Detail,
		l.Database, l.Tenant, strings.Join(l.Fields.Tables, " "), l.Intent,
		string(l.Fields.Decision), l.Fields.Rule, l.Fields.Reason, l.Result, l.Decider, returned, affected, failure,
	}
	for i, cell := range cells {
		cells[i] = csvCell(cell)
	}
	return cells
}
