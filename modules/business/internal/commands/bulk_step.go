package commands

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/bulk"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/preview"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/store"
)

const bulkCommand = "bulk_create"

// sampleRows is how many of the records an Effect's Sample has.
const sampleRows = 20

// A bulkAnswer has the shape of the other commands' answers.
type bulkAnswer struct {
	Status string           `json:"status"`
	Error  string           `json:"error,omitempty"`
	Value  recordapi.Report `json:"value"`
	Denied []string         `json:"denied"`

	AuditID string `json:"auditId,omitempty"`
}

// reportResult gives the auditID only if there is something to undo.
func reportResult(r recordapi.Report, auditID string) (result tool.Result, err error) {
	if r.Created+r.Updated == 0 {
		auditID = ""
	}
	if !r.DryRun && !r.Replayed {
		result.RowsAffected = int64(r.Created + r.Updated)
	}
	result.JSON, err = json.Marshal(bulkAnswer{Status: "ok", Value: r, Denied: []string{}, AuditID: auditID})
	return result, err
}

// write gives a failed all_or_nothing call its error, which carries the report.
func (c *bulkCall) write(ctx context.Context, tx *store.Tx, w *record.Writer) (recordapi.Report, []bulk.Entry, error) {
	var r bulk.Report
	var entries []bulk.Entry
	err := record.Bounded(ctx, func(ctx context.Context) (err error) {
		r, entries, err = c.req.Write(ctx, tx, w, c.entries)
		return err
	})
	if !errors.Is(err, bulk.ErrRowsFailed) {
		return r.Report, entries, err
	}
	undone := "created"
	if c.req.OnMatch == bulk.Update {
		undone = "created or changed"
	}
	message := fmt.Sprintf("nothing was %s, as %d of %d rows failed: correct them, or keep the others with `mode` partial", undone, r.Failed, r.Total)
	return r.Report, nil, &tool.Error{Class: "refused", Message: message, Body: bulkAnswer{
		Status: "error", Error: message + ". The first is " + r.Errors[0].String(), Value: r.Report, Denied: []string{},
	}}
}

func (c *bulkCall) runBulk(ctx context.Context, scope tool.Scope) (tool.Result, error) {
	result, replayed, err := c.run(ctx, scope, c.req.Call, bulkCommand, inTurn(c.model), func(run running) (tool.Result, error) {
		r, entries, err := c.write(ctx, run.tx, run.writer)
		if err == nil {
			err = c.checkApproval(ctx, run, func(*preview.Describer) tool.Effect { return tool.Effect{} })
		}
		if err != nil {
			return tool.Result{}, err
		}
		if c.createHold != nil && r.Created > 0 && run.Approval == nil && c.caller.IsAgent() {
			return tool.Result{}, c.createHold
		}
		result, err := reportResult(r, scope.AuditID)
		if err == nil {
			result.Erased, err = c.keep(ctx, run, c.summary(r.Created, r.Updated))
		}
		for _, e := range entries {
			if e.ID != "" {
				result.RecordIDs = append(result.RecordIDs, e.ID)
			} else if e.Updated {
				result.RecordIDs = append(result.RecordIDs, e.Target[model.ID].(string))
			}
		}
		return result, err
	})
	if err != nil || !replayed {
		return result, err
	}
	var earlier bulkAnswer
	if err := json.Unmarshal(result.JSON, &earlier); err != nil {
		return tool.Result{}, err
	}
	earlier.Value.Replayed = true
	return reportResult(earlier.Value, earlier.AuditID)
}

// dryRun neither uses nor checks the idempotency key.
func (c *bulkCall) dryRun(ctx context.Context, _ tool.Scope) (tool.Result, error) {
	var r recordapi.Report
	err := c.rollingBack(ctx, inTurn(c.model), func(tx *store.Tx, w *record.Writer) (err error) {
		var entries []bulk.Entry
		if r, entries, err = c.write(ctx, tx, w); err == nil && !c.caller.IsAgent() {
			err = c.req.AddSamples(ctx, tx, &r, entries, w.Now())
		}
		return err
	})
	if err != nil {
		return tool.Result{}, toolError(err)
	}
	return reportResult(r, "")
}

func (c *bulkCall) previewBulk(ctx context.Context) (tool.Effect, error) {
	var r recordapi.Report
	var entries []bulk.Entry
	effect, err := c.preview(ctx, c.req.Call, bulkCommand, inTurn(c.model), func(tx *store.Tx, w *record.Writer) (err error) {
		r, entries, err = c.write(ctx, tx, w)
		return err
	}, func(d *preview.Describer) tool.Effect { return c.describe(d, r, entries) })

	// Only the approver may learn that a guess hit.
	if err != nil && r.Failed > 0 && c.probes {
		summary := c.summary(r.Total, 0)
		if c.req.OnMatch == bulk.Update {
			summary = "Create or change " + c.counted(r.Total)
		}
		return tool.Effect{Summary: summary, Warning: "This can't be done as proposed: " + r.Errors[0].String() + "."}, nil
	}
	return effect, err
}

func (c *bulkCall) counted(count int) string {
	if count == 1 {
		return "1 " + c.model.Noun()
	}
	return fmt.Sprintf("%d %s records", count, c.model.Noun())
}

func (c *bulkCall) summary(created, updated int) string {
	switch {
	case updated == 0:
		return "Create " + c.counted(created)
	case created == 0:
		return "Change " + c.counted(updated)
	}
	return fmt.Sprintf("Change %s, and create %d", c.counted(updated), created)
}

func (c *bulkCall) describe(d *preview.Describer, r recordapi.Report, entries []bulk.Entry) (effect tool.Effect) {
	if r.Updated > 0 {
		effect = d.Effect(preview.Command{IDs: r.UpdatedIDs})
		effect.Witness = "" // runBulk holds the write to its records and values, not to their names
	} else {
		effect = c.describeCreated(d, entries)
	}
	written, warnings := r.Created+r.Updated, []string{effect.Warning}
	if written < r.Total {
		warnings = append(warnings, fmt.Sprintf("Rows left out: %d that exist already, and %d with errors.", r.Skipped, r.Failed))
	}
	if others := d.Count() - written; others > 0 {
		warnings = append(warnings, fmt.Sprintf("Lines and related records that are also written: %d.", others))
	}
	effect.Summary, effect.Warning, effect.RowCount = c.summary(r.Created, r.Updated), strings.TrimSpace(strings.Join(warnings, " ")), new(int64(written))
	return effect
}

func (c *bulkCall) describeCreated(d *preview.Describer, entries []bulk.Entry) tool.Effect {
	var created []model.Record
	for _, e := range entries {
		if e.ID != "" {
			created = append(created, d.Record(c.model, e.ID))
		}
	}
	sample := &tool.Table{Rows: make([][]string, min(len(created), sampleRows))}
	var warnings []string
	for _, f := range c.model.Fields {
		switch {
		case f.Kind == model.Sequence, !slices.ContainsFunc(created, func(r model.Record) bool { return r[f.Name] != nil }):
		case rights.Restricted(f):
			warnings = append(warnings, f.Label()+" is also set, but can't be shown here.")
		default:
			sample.Columns = append(sample.Columns, f.Label())
			for i := range sample.Rows {
				sample.Rows[i] = append(sample.Rows[i], model.Truncate(d.After(f, created[i]), model.ShownValue))
			}
		}
	}
	return tool.Effect{Warning: strings.Join(warnings, " "), Sample: sample}
}
