package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/show"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/undo"
)

const whyUndoIsOff = "the policy has no `undo: {keep_days: N}`"

// images are what is kept of a write, as JSON.
type images struct {
	writtenBy
	Steps []capture.Step
}

// writtenBy says where a write ran, and as whom.
type writtenBy struct {
	// Database is its name in the policy, and Address where that led.
	Database, Address string
	Profile, User     string            `json:",omitempty"`
	Attributes        map[string]string `json:",omitempty"`
}

func cantBeUndone(why string) string { return "It can't be undone, as " + why + "." }

// An undoNote says whether a change set can be undone, and why not or on what that depends.
type undoNote struct {
	possible bool
	text     string
}

// whyNotKept is empty if the images of an execution are all that an undo needs.
func (x *execution) whyNotKept() string {
	if x.db.policy.KeepUndo() == 0 {
		return whyUndoIsOff
	}
	return cmp.Or(x.uncaptured, undo.Obstacle(x.steps, x.reaches))
}

// tryUndo follows a trial in its transaction, which it may end. Only an undo itself shows
// whether triggers let it restore all.
func (x *execution) tryUndo(tx *pgexec.Tx) undoNote {
	const maxTriedRows = 1000
	if why := x.whyNotKept(); why != "" {
		return undoNote{text: cantBeUndone(why)}
	}
	var rows int64
	for _, c := range capture.Changes(x.steps) {
		rows += c.Counts.Total()
	}
	if rows == 0 || !anyOpen(x.reaches) {
		return undoNote{possible: true}
	}
	triggered := changedBy(tool.CauseTrigger, x.steps)
	if rows <= maxTriedRows {
		tx.Queue(pgexec.Query{SQL: "CLOSE ALL"})
		_, err := undo.Run(tx, x.steps, capture.Options{Shown: x.options.Shown, Races: capture.MaxRaces, Continues: true})
		_, conflict := errors.AsType[*undo.Conflict](err)
		e, refused := errors.AsType[*pgexec.ServerError](err)
		switch {
		case err == nil:
			return undoNote{possible: true}
		case len(x.steps) > 1 && undo.OrderMayMatter(err):
		case conflict, refused && e.Raised:
			if triggered == nil {
				triggered = x.targets()
			}
			return undoNote{text: cantBeUndone("its triggers, which an undo fires again, would not leave " + show.List(triggered) + " as before")}
		}
	} else if triggered == nil {
		return undoNote{possible: true}
	}
	return undoNote{true, "It can't be undone unless its triggers, which an undo fires again, leave every row exactly as before."}
}

// keep gives the journal what there is to keep of an execution that is about to commit.
func (s *changeSet) keep(ctx context.Context, journal tool.Journal, x *execution) (err error) {
	unchanged := x.steps != nil && !slices.ContainsFunc(x.steps, func(step capture.Step) bool { return len(step.Changes) > 0 })
	if journal == nil || s.lastWrite() < 0 || unchanged {
		return nil
	}
	kept := tool.Undo{Summary: s.outline()}
	if x.steps != nil {
		kept.Summary, _ = show.Summary(x.steps, s.targets())
	}
	kept.Summary = s.db.within(kept.Summary)
	if why := x.whyNotKept(); why != "" {
		kept.Refusal = cantBeUndone(why)
		return keepFailed(journal.Keep(ctx, kept))
	}
	for _, c := range capture.Changes(x.steps) {
		c.Unmask()
	}
	kept.Lifetime, kept.Transaction = s.db.policy.KeepUndo(), x.transaction
	by := writtenBy{s.db.name, s.db.address, s.db.policy.Profile(), s.caller.User, s.caller.Attributes}
	if kept.Images, err = json.Marshal(images{by, x.steps}); err == nil {
		err = journal.Keep(ctx, kept)
	}
	return keepFailed(err)
}

// keepFailed says that nothing has changed, which the gateway takes no plain error to mean.
func keepFailed(err error) error {
	if _, told := errors.AsType[*tool.Error](err); told || err == nil {
		return err
	}
	return fmt.Errorf("%w: %w", &tool.Error{Class: tool.ClassUnavailable, Message: "nothing was changed, as the gateway could not store what an undo needs"}, err)
}
