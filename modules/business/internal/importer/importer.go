// Package importer loads a file into a model, for `gatehouse import`. It stages new
// records in short transactions, and publishes them in one. Updates can't be staged.
package importer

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
	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/bulk"
	"github.com/gatehouse/gatehouse/modules/business/internal/history"
	"github.com/gatehouse/gatehouse/modules/business/internal/installed"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/sheet"
	"github.com/gatehouse/gatehouse/store"
)

// An Importer writes to one store.
type Importer struct {
	store     *store.Store
	installed *installed.Cache
}

// New takes the store's models from cache.
func New(s *store.Store, cache *installed.Cache) *Importer { return &Importer{s, cache} }

// A Request says what to import, and how.
type Request struct {
	// Operator and FileName are for the audit log.
	Operator, FileName string

	Model string
	CSV   io.Reader

	// Sheet says how to read CSV. Import sets its Fields, Locale and Advice.
	Sheet sheet.Options

	Mode    bulk.Mode
	DryRun  bool
	MatchOn string
	OnMatch bulk.OnMatch

	Duplicates bulk.Duplicates

	// FailedRows, if set, gets the header, and the rows to mend, as CSV.
	FailedRows io.Writer

	// Progress, if set, is told after each batch how many rows have been read.
	Progress func(rows int)
}

// These bound how long other writes wait for the transaction of an import that updates.
const (
	maxUpdateRows  = 50_000
	maxTransaction = 5 * time.Minute
)

var errDryRun = errors.New("a dry run is rolled back")

// Import writes the records, all in one step. Rows that fail are in the
// report. With an error other than store.ErrUncertain, nothing was written.
func (im *Importer) Import(ctx context.Context, req Request) (recordapi.Report, error) {
	set, err := im.installed.Models(ctx, im.store)
	if err != nil {
		return recordapi.Report{}, err
	}
	b := &bulk.Request{Call: tool.Call{Caller: operator(set)}, Model: set.Model(req.Model), Mode: cmp.Or(req.Mode, bulk.AllOrNothing), DryRun: req.DryRun, Duplicates: req.Duplicates}
	if b.Model == nil {
		var names []string
		for _, m := range set.Models() {
			names = append(names, m.Name)
		}
		return recordapi.Report{}, fmt.Errorf("there is no model %q: name one of %s", req.Model, strings.Join(names, ", "))
	}
	if err := b.MatchOn(req.MatchOn, req.OnMatch); err != nil {
		return recordapi.Report{}, err
	}
	if choices := bulk.DuplicateChoices(); req.Duplicates != "" && !slices.Contains(choices, string(req.Duplicates)) {
		return recordapi.Report{}, fmt.Errorf("duplicates can't be handled with %.40q: name one of %s", req.Duplicates, strings.Join(choices, ", "))
	}

	j := &job{Importer: im, bulk: b, req: req, set: set, started: im.store.Now()}
	if err := j.auditStart(ctx); err != nil {
		return recordapi.Report{}, auditFailure("start", err)
	}
	err = j.run(ctx)
	switch {
	case err == nil:
		return j.report.Report, nil
	case errors.Is(err, store.ErrUncertain): // if the records were committed, so was the outcome
		return recordapi.Report{}, err
	case ctx.Err() != nil:
		err = fmt.Errorf("the import was interrupted: %w", context.Cause(ctx))
	}
	ctx = context.WithoutCancel(ctx)
	if err := im.store.Write(ctx, func(tx *store.Tx) error { j.auditOutcome(tx, err); return nil }); err != nil {
		return recordapi.Report{}, auditFailure("outcome", err)
	}
	if errors.Is(err, bulk.ErrRowsFailed) || errors.Is(err, errDryRun) {
		return j.report.Report, nil
	}
	return recordapi.Report{}, err
}

// auditFailure is for a row that comes with no records, so they are not in doubt.
func auditFailure(row string, err error) error {
	if errors.Is(err, store.ErrUncertain) {
		err = store.ErrUnavailable
	}
	return fmt.Errorf("record the %s of the import: %w", row, err)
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

// A job is an import under way.
type job struct {
	*Importer
	bulk    *bulk.Request
	req     Request
	set     *model.Set
	report  bulk.Report
	started time.Time

	// failed is nil without FailedRows.
	failed *csvfile.FailedWriter

	// queryID ties its audit rows together, and auditID is that of its decision.
	queryID, auditID string
}

// rowLimit is 0 for a file that can be staged. Any other has a cause to be one transaction.
func (j *job) rowLimit() (limit int, cause string) {
	switch {
	case !record.CanStage(j.bulk.Model):
		return bulk.MaxRows, "records of " + j.bulk.Model.Name + " take numbers or change other records"
	case j.req.OnMatch == bulk.Update:
		return maxUpdateRows, "updates can't be hidden until the last is done"
	}
	return 0, ""
}

// run commits the records together with the outcome, or returns why it did not.
func (j *job) run(ctx context.Context) error {
	options := j.req.Sheet
	options.Large = true
	options.Advice = sheet.Advice{
		Columns:   "give a column its field with --map Header=field, and leave one out with --map Header= or --ignore-unknown",
		DateOrder: "give --date-order dmy or mdy",
		HeaderRow: "name the header with --header-row",
		KeepRows:  "name its row with --keep-rows",
		LeaveOut:  "leave the column out with --map Header=",
		Sheet:     "name one with --sheet",
	}
	limit, cause := j.rowLimit()
	options.MaxRows = limit
	rows, err := j.bulk.Open(ctx, j.store, j.req.CSV, options)
	if err != nil {
		return err
	}
	if err := j.startFailedRows(rows); err != nil {
		return err
	}
	if limit == 0 {
		return j.runStaged(ctx, rows)
	}

	entries, err := j.bulk.ReadAll(ctx, rows, limit)
	if errors.Is(err, bulk.ErrTooManyRows) {
		return fmt.Errorf("%s, so they go in one transaction, of at most %d rows and %d MiB: split the file", cause, limit, bulk.MaxMiB)
	} else if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, maxTransaction)
	defer cancel()
	return j.store.Write(ctx, func(tx *store.Tx) (err error) {
		var outcomes []bulk.Entry
		w := record.NewWriter(tx, j.store.Now())
		j.report, outcomes, err = j.bulk.Write(ctx, tx, w, entries)
		if err := cmp.Or(j.writeFailedRows(outcomes), err); err != nil {
			return err
		}
		if j.bulk.DryRun {
			return errDryRun
		}
		return j.finish(ctx, tx, history.NewID(j.store.Now()), w.Changes())
	})
}

// finish ends the transaction that makes the records visible, and enters it in their
// history. Staged records need no changes for that.
func (j *job) finish(ctx context.Context, tx *store.Tx, id string, changes []record.Change) error {
	write := history.Write{ID: id, AuditID: j.auditID, User: j.req.Operator, Command: history.Import, State: history.Final, At: j.store.Now()}
	if err := (history.Log{Store: j.store, Set: j.set}).Add(ctx, tx, write, changes); err != nil {
		return err
	}
	// This locks the audit chain, so no change of modules can commit before tx does.
	if _, err := tx.Generation(ctx); err != nil {
		return err
	}
	j.auditOutcome(tx, nil)
	return j.checkModulesUnchanged(ctx)
}

func (j *job) checkModulesUnchanged(ctx context.Context) error {
	set, err := j.installed.Models(ctx, j.store)
	if err == nil && set.Revision != j.set.Revision {
		return errors.New("the modules changed during the import: run it again")
	}
	return err
}
