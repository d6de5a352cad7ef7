package business

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/written"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/modules/business/internal/sheet"
	"github.com/gatehouse/gatehouse/store"
)

// An ImportRequest loads a CSV of any size into a model, with every right.
type ImportRequest struct {
	// Operator and FileName are for the audit log.
	Operator, FileName string

	Model string
	CSV   io.Reader

	// Columns gives a header its field, or "" to leave the column out.
	Columns       map[string]string
	IgnoreUnknown bool

	Mode                         Mode
	DryRun                       bool
	MatchOn, DateOrder, Encoding string

	// Progress, if set, is told after each batch how many rows have been read.
	Progress func(rows int)
}

// Import creates the records, all in one step. Rows that fail are in the
// report. With an error, nothing was created.
func (p *Provider) Import(ctx context.Context, req ImportRequest) (Report, error) {
	if err := p.Sweep(ctx); err != nil {
		return Report{}, err
	}
	set, err := p.current(ctx, p.store)
	if err != nil {
		return Report{}, err
	}
	b := &bulk{call: tool.Call{Caller: operator(set)}, model: set.Model(req.Model), mode: cmp.Or(req.Mode, AllOrNothing), dryRun: req.DryRun}
	if b.model == nil {
		var names []string
		for _, m := range set.Models() {
			names = append(names, m.Name)
		}
		return Report{}, fmt.Errorf("there is no model %q: name one of %s", req.Model, strings.Join(names, ", "))
	}
	if err := b.matchOn(req.MatchOn); err != nil {
		return Report{}, err
	}

	job := &importJob{Provider: p, bulk: b, req: req, set: set, started: p.store.Now()}
	if err := job.announce(ctx); err != nil {
		return Report{}, err
	}
	err = job.run(ctx)
	switch {
	case err == nil:
		return job.report, nil
	case ctx.Err() != nil:
		err = fmt.Errorf("the import was interrupted: %w", context.Cause(ctx))
	}
	ctx = context.WithoutCancel(ctx)
	if err := p.store.Write(ctx, func(tx *store.Tx) error { job.settle(tx, err); return nil }); err != nil {
		return Report{}, fmt.Errorf("record the outcome of the import: %w", err)
	}
	if errors.Is(err, errRowsFailed) || errors.Is(err, errRehearsed) {
		return job.report, nil
	}
	return Report{}, err
}

// operator is a person with every group.
func operator(set *model.Set) tool.Caller {
	groups := []string{tool.AdminGroup, tool.UnmaskedGroup}
	for _, module := range set.Modules {
		for _, g := range module.Groups {
			groups = append(groups, g.Name)
		}
	}
	slices.Sort(groups)
	return tool.Caller{Groups: groups}
}

// An importJob is an import under way.
type importJob struct {
	*Provider
	*bulk
	req     ImportRequest
	set     *model.Set
	report  Report
	started time.Time

	// queryID ties its audit rows together.
	queryID string
}

// run commits the records together with the outcome, or returns why it did not.
func (j *importJob) run(ctx context.Context) error {
	rows, err := sheet.Open(j.req.CSV, sheet.Options{
		Fields: rights.Writable(j.call.Caller, j.model), Columns: j.req.Columns, IgnoreUnknown: j.req.IgnoreUnknown,
		DateOrder: written.DateOrder(j.req.DateOrder), Encoding: j.req.Encoding,
		Advice: sheet.Advice{
			Columns:   "give a column its field with --map Header=field, and leave one out with --map Header= or --ignore-unknown",
			DateOrder: "give --date-order dmy or mdy",
		},
	})
	if err != nil {
		return err
	}
	j.notes = rows.Notes
	if record.CanStage(j.model) {
		return j.runStaged(ctx, rows)
	}

	entries, err := j.all(ctx, rows)
	if errors.Is(err, errTooManyRows) {
		return fmt.Errorf("records of %s take numbers or change other records, so they go in one transaction, of at most %d rows: split the file", j.model.Name, maxBulkRows)
	} else if err != nil {
		return err
	}
	return j.store.Write(ctx, func(tx *store.Tx) (err error) {
		if j.report, _, err = j.write(ctx, tx, record.NewWriter(tx, j.store.Now()), entries); err != nil {
			return err
		}
		if j.dryRun {
			return errRehearsed
		}
		return j.finish(ctx, tx)
	})
}

// finish ends the transaction that makes the records visible.
func (j *importJob) finish(ctx context.Context, tx *store.Tx) error {
	// This locks the audit chain, so no change of modules can commit before tx does.
	if _, err := tx.Generation(ctx); err != nil {
		return err
	}
	j.settle(tx, nil)
	return j.sameModules(ctx)
}

func (j *importJob) sameModules(ctx context.Context) error {
	set, err := j.current(ctx, j.store)
	if err == nil && set.Revision != j.set.Revision {
		return errors.New("the modules changed during the import: run it again")
	}
	return err
}
