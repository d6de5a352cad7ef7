package commands

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/preview"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/store"
)

// The limits of a write with `ids`.
const (
	maxIDs = 1000

	// maxWritten counts lines, and the records of effects. It is checked after each
	// writtenStride of ids, as counting takes as long as there are records.
	maxWritten    = 50_000
	writtenStride = 25

	// maxCause is how much a refusal says of one record.
	maxCause = 300
)

var errTooManyWritten = &record.Refusal{Problems: []tool.Problem{{
	Message: "this would write more than " + humanize.Comma(maxWritten) + " records, with their lines and effects: take fewer at a time",
}}}

// applySeveral writes the records in their order. After an error, its caller must roll back.
func (c modelTools) applySeveral(ctx context.Context, tx *store.Tx, writer *record.Writer, w write) ([]record.Row, error) {
	ids := w.targets.IDs()
	// The versions come first, as the effects of one record may change another.
	refusals, err := c.checkVersions(ctx, tx, writer, w.targets)
	if err == nil && w.deletes {
		err = writer.Detach(ctx, c.model, ids)
	}
	if err != nil {
		return nil, err
	}
	rows := make([]record.Row, len(ids))
	writeEach := func(goOn bool) (err error) {
		for i, id := range ids {
			if refusals[i] != nil {
				continue
			}
			rows[i], err = c.applyTo(ctx, tx, writer, w, rights.Target{ID: id})
			if refusal, refused := errors.AsType[*record.Refusal](err); refused && goOn {
				refusals[i] = refusal
			} else if err != nil {
				return err
			}
			if done := i + 1; (done%writtenStride == 0 || done == len(ids)) && len(writer.Changes()) > maxWritten {
				return errTooManyWritten
			}
		}
		return nil
	}
	err = writer.Together(ctx, c.model, ids, func() error { return writeEach(false) })
	// Only one by one can it go on after a refusal, and name every bad record.
	if refusal, refused := errors.AsType[*record.Refusal](err); refused && refusal != errTooManyWritten {
		err = writeEach(true)
	}
	if err == nil && len(refusals) > 0 {
		err = c.refuseSeveral(w.targets, refusals)
	}
	return rows, err
}

// checkVersions gives the refusals of records that have changed, by their places in the list.
func (c modelTools) checkVersions(ctx context.Context, tx *store.Tx, writer *record.Writer, targets rights.Targets) (map[int]*record.Refusal, error) {
	refusals := map[int]*record.Refusal{}
	if targets.All[0].Version == 0 {
		return refusals, nil
	}
	stored, err := record.GetEach(ctx, tx, c.model, targets.IDs())
	if err != nil {
		return nil, err
	}
	versions := map[any]any{}
	for _, r := range stored {
		versions[r[model.ID]] = r[model.Version]
	}
	for i, t := range targets.All {
		if version, exists := versions[t.ID]; exists && version != t.Version {
			err := writer.CheckVersion(ctx, c.model, t.ID, t.Version)
			if refusals[i], _ = errors.AsType[*record.Refusal](err); refusals[i] == nil {
				return nil, err
			}
		}
	}
	return refusals, nil
}

// adviseFewer tells why a retry may not help: the store ends a transaction that takes
// too long with the same error as if it were down.
func (w write) adviseFewer(err error) error {
	if len(w.targets.All) <= writtenStride || !errors.Is(err, store.ErrUnavailable) {
		return err
	}
	return &tool.Error{Class: tool.ClassUnavailable, Message: "nothing was written, as the gateway's store is down or too slow for so many records in one transaction: try again, with fewer at a time"}
}

// refuseSeveral has a count, and then a problem at the place in the list of each bad
// record.
func (c modelTools) refuseSeveral(targets rights.Targets, refusals map[int]*record.Refusal) *record.Refusal {
	all, bad := &record.Refusal{Problems: make([]tool.Problem, 1)}, 0
	for _, i := range slices.Sorted(maps.Keys(refusals)) {
		refusal := refusals[i]
		all.Conflict = all.Conflict || refusal.Conflict
		if bad++; bad > maxProblems {
			continue
		}
		id := targets.All[i].ID
		all.Problems = append(all.Problems, tool.Problem{
			Field: fmt.Sprint(targets.List, ".", i), Message: fmt.Sprintf("(%s): %s", id, model.Truncate(refusal.Error(), maxCause)),
			Label: c.model.Label() + " " + id + ":", Plain: model.Truncate(tool.ForPeople(refusal.Problems...), maxCause),
		})
	}
	count := fmt.Sprintf("nothing was done, because of %s of the %s", humanize.Comma(int64(bad)), preview.Counted(c.model, len(targets.All)))
	if bad > maxProblems {
		count += fmt.Sprintf(" (the first %d are named)", maxProblems)
	}
	all.Problems[0].Message = count + ": correct those, or leave them out"
	return all
}
