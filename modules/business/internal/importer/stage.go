package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/bulk"
	"github.com/gatehouse/gatehouse/modules/business/internal/history"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/sheet"
	"github.com/gatehouse/gatehouse/store"
)

// An import's records are hidden for as long as its row in business_stages is
// there. Deleting that row publishes them. A stage with a lease of 0 is abandoned: it
// can be neither extended nor published, and its row goes only after its records.
const (
	stageLease = 2 * time.Minute

	batchRows  = 500
	batchBytes = 1 << 20
)

var errStageLost = errors.New("the import stood still for so long that it was taken as abandoned: run it again")

func (j *job) runStaged(ctx context.Context, rows *sheet.Reader) error {
	// Published records keep the id of their stage, so it must never recur.
	stage := 1 + rand.Int64N(math.MaxInt64)
	_, err := j.store.Exec(ctx, `INSERT INTO business_stages (id, model, lease_until) VALUES ($1, $2, $3)`, stage, j.bulk.Model.Name, j.leaseEnd())
	if err == nil {
		err = j.stageRows(ctx, rows, stage)
	}
	if err == nil {
		// A signal must not leave it open whether this committed.
		err = j.publish(context.WithoutCancel(ctx), stage)
	}
	if err == nil || errors.Is(err, store.ErrUncertain) { // then the lease sees to an unpublished stage
		return err
	}
	ctx = context.WithoutCancel(ctx)
	_, dropErr := j.store.Exec(ctx, `UPDATE business_stages SET lease_until = 0 WHERE id = $1`, stage)
	if dropErr == nil {
		dropErr = j.Sweep(ctx)
	}
	if dropErr != nil {
		return fmt.Errorf("%s, and its hidden records are left for a later sweep: %w", err.Error(), dropErr)
	}
	return err
}

func (j *job) leaseEnd() int64 { return j.store.Now().Add(stageLease).UnixMilli() }

// stageRows stages every row, and returns nil if they are to be published.
func (j *job) stageRows(ctx context.Context, rows *sheet.Reader, stage int64) error {
	j.report = j.bulk.NewReport()
	limiter := throttle{store: j.store}
	for {
		entries, err := j.batch(ctx, rows)
		if err != nil {
			return err
		}
		if len(entries) == 0 {
			break
		}
		// Without an index this reads the whole table, so it stays out of the transaction.
		existing, err := j.bulk.Ready(ctx, j.store, entries, j.store.Now(), stage)
		if err == nil {
			err = limiter.write(ctx, func(tx *store.Tx) error {
				if err := checkLease(tx.Exec(ctx, `UPDATE business_stages SET lease_until = $1 WHERE id = $2 AND lease_until > 0`, j.leaseEnd(), stage)); err != nil {
					return err
				}
				return j.bulk.Create(ctx, record.NewWriter(tx, j.store.Now()), entries, existing, stage)
			})
		}
		// A change of modules explains a failure better than the failure does.
		if changed := j.checkModulesUnchanged(ctx); changed != nil {
			return changed
		} else if err != nil {
			return err
		}
		if err := j.writeFailedRows(entries); err != nil {
			return err
		}
		if j.bulk.Count(&j.report, entries); j.req.Progress != nil {
			j.req.Progress(j.report.Total)
		}
	}
	switch {
	case !j.bulk.Finish(&j.report):
		return bulk.ErrRowsFailed
	case j.bulk.DryRun:
		return errDryRun
	default:
		return ctx.Err()
	}
}

// batch parses what one short transaction takes, and nothing at the end of the sheet.
func (j *job) batch(ctx context.Context, rows *sheet.Reader) (entries []bulk.Entry, err error) {
	for size := 0; len(entries) < batchRows && size < batchBytes; {
		e, err := j.bulk.Next(ctx, rows)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		entries, size = append(entries, e), size+e.Size()
	}
	return entries, nil
}

func (j *job) publish(ctx context.Context, stage int64) error {
	return j.store.Write(ctx, func(tx *store.Tx) error {
		if err := checkLease(tx.Exec(ctx, `DELETE FROM business_stages WHERE id = $1 AND lease_until > 0`, stage)); err != nil {
			return err
		}
		return j.finish(ctx, tx, history.ImportID(stage), nil)
	})
}

func checkLease(affected int64, err error) error {
	if err == nil && affected == 0 {
		return errStageLost
	}
	return err
}

// Sweep deletes the records of abandoned imports.
func (im *Importer) Sweep(ctx context.Context) error {
	_, err := im.store.Exec(ctx, `UPDATE business_stages SET lease_until = 0 WHERE lease_until < $1`, im.store.Now().UnixMilli())
	if err != nil {
		return err
	}
	abandoned := map[int64]string{}
	err = im.store.Query(ctx, `SELECT id, model FROM business_stages WHERE lease_until = 0`, nil, func(row store.Row) error {
		var stage int64
		var name string
		err := row.Scan(&stage, &name)
		abandoned[stage] = name
		return err
	})
	if err != nil {
		return err
	}
	set, err := im.installed.Models(ctx, im.store)
	for stage, name := range abandoned {
		// The records of an uninstalled model stay hidden until it is back.
		if err == nil && set.Model(name) != nil {
			err = im.dropStage(ctx, set.Model(name), stage)
		}
	}
	return err
}

func (im *Importer) dropStage(ctx context.Context, m *model.Model, stage int64) (err error) {
	limiter := throttle{store: im.store}
	for deleted := int64(1); deleted > 0 && err == nil; {
		err = limiter.write(ctx, func(tx *store.Tx) (err error) {
			if deleted, err = record.DropStage(ctx, tx, m, stage, batchRows); deleted == 0 && err == nil {
				_, err = tx.Exec(ctx, `DELETE FROM business_stages WHERE id = $1`, stage)
			}
			return err
		})
	}
	return err
}
