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
	"github.com/gatehouse/gatehouse/modules/postgres/internal/show"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/undo"
)

const whyUndoIsOff = "the policy has no `undo: {keep_days: N}`"

// images are what is kept of a write, as JSON.
type images struct {
	// Database is its name in the policy, and Address where that led.
	Database, Address string
	Steps             []capture.Step
}

func cantBeUndone(why string) string { return "It can't be undone, as " + why + "." }

// An undoNote says whether a change set can be undone, and why not or on what that depends.
type undoNote struct {
	possible bool
	text     string
}

func (s *changeSet) undoNote(x *execution) undoNote {
	if s.db.policy.KeepUndo() == 0 {
		return undoNote{text: cantBeUndone(whyUndoIsOff)}
	} else if why := cmp.Or(x.uncaptured, undo.Obstacle(x.steps, x.reaches)); why != "" {
		return undoNote{text: cantBeUndone(why)}
	} else if tables := changedBy(tool.CauseTrigger, x.steps); tables != nil {
		return undoNote{true, "It can't be undone unless its triggers, which an undo fires again, leave " + show.List(tables) + " exactly as before."}
	}
	return undoNote{possible: true}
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
	if note := s.undoNote(x); !note.possible {
		kept.Refusal = note.text
		return keepFailed(journal.Keep(ctx, kept))
	}
	for _, c := range capture.Changes(x.steps) {
		c.Unmask()
	}
	kept.Lifetime, kept.Transaction = s.db.policy.KeepUndo(), x.transaction
	if kept.Images, err = json.Marshal(images{s.db.name, s.db.address, x.steps}); err == nil {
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
