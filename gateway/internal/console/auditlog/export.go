package auditlog

import (
	"encoding/csv"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/console/agents"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
)

const (
	exportBatch = 500
	timeFormat  = "2006-01-02T15:04:05.000Z"
)

// exportCSV sends every line that the filter picks, a batch at a time.
func (p Pages) exportCSV(v *page.Visit) error {
	f := readFilter(v.Request.Form)
	if len(f.Errors) > 0 {
		field := slices.Min(slices.Collect(maps.Keys(f.Errors)))
		return page.NewError(http.StatusBadRequest, "The filter's field “"+field+"” is wrong. "+f.Errors[field])
	}
	behind, err := CatchUp(v.Ctx, p.Dispatcher, p.Trail)
	if err != nil {
		return err
	}
	if behind {
		return page.NewError(http.StatusServiceUnavailable, "The log is still being indexed, so the file would lack the newest lines. Try again shortly.")
	}
	list, err := agents.All(v, p.Identity, agents.Everyone)
	if err != nil {
		return err
	}
	v.OfferCSV("audit")
	if err := p.writeCSV(v, f.filter, list.Labels()); err != nil {
		// A file that just ended here would pass for complete.
		v.Log.Warn("an export of the audit log was cut off", "error", err)
		panic(http.ErrAbortHandler)
	}
	return nil
}

func (p Pages) writeCSV(v *page.Visit, filter trail.Filter, labels map[string]string) error {
	out := csv.NewWriter(v.Response)
	records := [][]string{{
		"time", "id", "event_type", "person", "agent", "credential_id", "what", "detail", "database", "tenant", "tables", "intent",
		"decision", "rule", "reason", "result", "decided_by", "rows_returned", "rows_affected", "error",
		"params", "record_ids", "plan_id", "decided_at", "plan_reason", "profile",
	}}
	for from := int64(0); ; records = nil {
		data, err := p.Trail.Search(v.Ctx, filter, from, exportBatch)
		if err != nil {
			return err
		}
		for _, line := range describeLines(data.Lines, labels) {
			records = append(records, line.cells())
		}
		if err := out.WriteAll(records); err != nil || data.Next == 0 {
			return err
		}
		from = data.Next
	}
}

func (l describedLine) cells() []string {
	var returned, affected, failure, decidedAt string
	if outcome := l.Outcome(); outcome != nil {
		returned, affected, failure = strconv.Itoa(outcome.Fields.Returned), strconv.Itoa(outcome.Fields.Affected), outcome.Fields.Error
	}
	if !l.DecidedAt.IsZero() {
		decidedAt = l.DecidedAt.Format(timeFormat)
	}
	cells := []string{
		l.At().Format(timeFormat), l.ID, string(l.Type), l.User, l.Agent, l.Credential, l.What, l.Detail,
		l.Database, l.Tenant, strings.Join(l.Fields.Tables, " "), l.Intent,
		string(l.Fields.Decision), l.Fields.Rule, l.Fields.Reason, l.Result, l.Decider, returned, affected, failure,
		l.Params, strings.Join(l.Records, " "), l.PlanID, decidedAt, l.PlanReason, l.Fields.Profile,
	}
	for i, cell := range cells {
		cells[i] = csvfile.Guard(cell)
	}
	return cells
}
