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

// sampleRows is how many of the records an approver sees.
const sampleRows = 20

// A bulkAnswer has the shape of the other commands' answers.
type bulkAnswer struct {
	Status string           `json:"status"`
	Error  string           `json:"error,omitempty"`
	Value  recordapi.Report `json:"value"`
	Denied []string         `json:"denied"`
}

func reportResult(r recordapi.Report) (result tool.Result, err error) {
	if !r.DryRun && !r.Replayed {
		result.RowsAffected = int64(r.Created)
	}
	result.JSON, err = json.Marshal(bulkAnswer{Status: "ok", Value: r, Denied: []string{}})
	return result, err
}

// write gives a failed all_or_nothing call its error, which carries the report.
func (c *bulkCall) write(ctx context.Context, tx *store.Tx, w *record.Writer) (recordapi.Report, []bulk.Entry, error) {
	r, entries, err := c.req.Write(ctx, tx, w, c.entries)
	if !errors.Is(err, bulk.ErrRowsFailed) {
		return r.Report, entries, toolError(err)
	}
	message := fmt.Sprintf("nothing was created, as %d of %d rows failed: correct them, or keep the others with `mode` partial", r.Failed, r.Total)
	return r.Report, nil, &tool.Error{Class: "refused", Message: message, Body: bulkAnswer{
		Status: "error", Error: message + ". The first is " + r.Errors[0].String(), Value: r.Report, Denied: []string{},
	}}
}

func (c *bulkCall) withKey(ctx context.Context, tx *store.Tx, do func() (tool.Result, error)) (tool.Result, bool, error) {
	return c.once(ctx, tx, c.req.Call, write{name: "bulk_create"}, do)
}

func (c *bulkCall) run(ctx context.Context, scope tool.Scope) (tool.Result, error) {
	tx := scope.Tx.(*store.Tx)
	w, err := c.writer(ctx, tx)
	if err != nil {
		return tool.Result{}, err
	}
	result, replayed, err := c.withKey(ctx, tx, func() (tool.Result, error) {
		r, entries, err := c.write(ctx, tx, w)
		if err != nil {
			return tool.Result{}, err
		}
		if scope.Approval != nil && scope.Approval.Witness != preview.Witness(c.set, w.Changes()) {
			return tool.Result{}, &tool.Error{Class: tool.ClassConflict, Message: "other rows would be created than when the plan was made: reject it, and have it proposed again"}
		}
		result, err := reportResult(r)
		for _, e := range entries {
			if e.ID != "" {
				result.RecordIDs = append(result.RecordIDs, e.ID)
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
	return reportResult(earlier.Value)
}

// dryRun neither uses nor checks the idempotency key.
func (c *bulkCall) dryRun(ctx context.Context, _ tool.Scope) (tool.Result, error) {
	var r recordapi.Report
	_, err := c.runAndRollBack(ctx, func(tx *store.Tx, w *record.Writer) (err error) {
		var entries []bulk.Entry
		if r, entries, err = c.write(ctx, tx, w); err != nil {
			return err
		}
		if !c.caller.IsAgent() {
			r.Sample = c.req.Sample(entries)
		}
		return errRolledBack // there is nobody to describe it to
	}, nil)
	if err != nil {
		return tool.Result{}, err
	}
	return reportResult(r)
}

func (c *bulkCall) preview(ctx context.Context) (tool.Effect, error) {
	var r recordapi.Report
	var entries []bulk.Entry
	var replayed bool
	effect, err := c.runAndRollBack(ctx, func(tx *store.Tx, w *record.Writer) (err error) {
		_, replayed, err = c.withKey(ctx, tx, func() (_ tool.Result, err error) {
			r, entries, err = c.write(ctx, tx, w)
			return tool.Result{}, err
		})
		return err
	}, func(d *preview.Describer) tool.Effect {
		if replayed {
			return tool.Effect{Summary: "Repeat the answer of an earlier call; nothing changes"}
		}
		return c.describe(d, r, entries)
	})

	// Only the approver may learn that a guess hit.
	if err != nil && r.Failed > 0 && c.probes {
		return tool.Effect{Summary: c.summary(r.Total), Warning: "This can't be done as proposed: " + r.Errors[0].String() + "."}, nil
	}
	return effect, err
}

func (c *bulkCall) summary(count int) string {
	if count == 1 {
		return "Create 1 " + c.model.Noun()
	}
	return fmt.Sprintf("Create %d %s records", count, c.model.Noun())
}

func (c *bulkCall) describe(d *preview.Describer, r recordapi.Report, entries []bulk.Entry) tool.Effect {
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
				sample.Rows[i] = append(sample.Rows[i], model.Truncate(d.Show(f, created[i][f.Name]), model.ShownValue))
			}
		}
	}
	if r.Created < r.Total {
		warnings = append(warnings, fmt.Sprintf("Rows left out: %d that exist already, and %d with errors.", r.Skipped, r.Failed))
	}
	if others := d.Count() - r.Created; others > 0 {
		warnings = append(warnings, fmt.Sprintf("Lines and related records that are also written: %d.", others))
	}
	return tool.Effect{Summary: c.summary(r.Created), Warning: strings.Join(warnings, " "), RowCount: new(int64(r.Created)), Sample: sample}
}
