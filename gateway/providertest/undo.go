package providertest

import (
	"context"
	"errors"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A journal notes what one run keeps.
type journal struct {
	kept  []tool.Undo
	fails bool
}

func (j *journal) Keep(_ context.Context, undo tool.Undo) error {
	if j.kept = append(j.kept, undo); j.fails {
		return &tool.Error{Class: tool.ClassUnavailable, Message: "the store is down"}
	}
	return nil
}

func (j *journal) undo() tool.Undo {
	if len(j.kept) == 0 {
		return tool.Undo{}
	}
	return j.kept[0]
}

// A write is one that has run. dataBefore is Subject.Data as it found that.
type write struct {
	tool       string
	inStore    bool
	dataBefore string
	journal    *journal
}

func (c *checker) committed(ctx context.Context, images []byte, transaction string) (bool, error) {
	undoer, ok := c.Provider.(tool.Undoer)
	if !ok || transaction == "" {
		return false, errors.New("no Transaction was given to Keep")
	}
	return contract.Guard(func() (bool, error) { return undoer.Committed(ctx, images, transaction) })
}

// checkKept gets whether the write's Effect was Undoable.
func (c *checker) checkKept(ctx context.Context, w write, promised bool) {
	c.writes = append(c.writes, w)
	undo := w.journal.undo()
	_, isUndoer := c.Provider.(tool.Undoer)
	switch hasImages := len(undo.Images) > 0; {
	case len(w.journal.kept) > 1:
		c.report("%s: Run calls Keep more than once", w.tool)
	case len(w.journal.kept) == 1 && (undo.Summary == "" || hasImages == (undo.Refusal != "")):
		c.report("%s: an Undo needs a Summary, and either Images or a Refusal", w.tool)
	case promised && !hasImages:
		c.report("%s: the Effect is Undoable, but Run keeps no Images", w.tool)
	case hasImages && !isUndoer:
		c.report("%s: Run keeps Images, but the provider is no Undoer", w.tool)
	case hasImages && !w.inStore:
		if committed, err := c.committed(ctx, undo.Images, undo.Transaction); !committed {
			c.report("%s: Committed is not true for a write that ran: %v", w.tool, err)
		}
	}
}

func (c *checker) checkUndos(ctx context.Context, person tool.Caller) {
	undoer, ok := c.Provider.(tool.Undoer)
	if !ok {
		return
	}
	// Once a write stays, an earlier one may rightly conflict with it.
	latest := true
	for _, w := range slices.Backward(c.writes) {
		images := w.journal.undo().Images
		prepare := func() (step tool.Step, err error) {
			if step, err = contract.Guard(func() (tool.Step, error) { return undoer.PrepareUndo(ctx, person, images) }); err != nil {
				return step, err
			} else if step.Denial != nil {
				return step, &tool.Error{Class: tool.ClassConflict, Message: step.Denial.Reason}
			}
			return contract.Step(step)
		}
		latest = len(images) > 0 && c.checkUndo(ctx, w, prepare, latest) && latest
	}
}

// checkUndo reports whether the write was undone. latest says that all later ones were.
func (c *checker) checkUndo(ctx context.Context, w write, prepare func() (tool.Step, error), latest bool) bool {
	run := func(j *journal) error {
		step, err := prepare()
		if err == nil {
			_, err = c.runStep(ctx, ctx, step, tool.Scope{Journal: j})
		}
		return err
	}
	var step tool.Step
	var err error
	c.wantUnchanged(ctx, w.tool, "PrepareUndo or its Preview", func() {
		if step, err = prepare(); err == nil {
			_, err = contract.Guard(func() (tool.Effect, error) { return step.Preview(ctx) })
		}
	})
	if err == nil && !step.InStore {
		c.wantUnchanged(ctx, w.tool, "the undo, after an error of Keep,", func() { _ = run(&journal{fails: true}) })
	}
	before, own := c.data(ctx), &journal{}
	if err == nil {
		err = run(own)
	}
	if err != nil {
		if latest || !isConflict(err) {
			c.report("%s: the undo fails: %v", w.tool, err)
		}
		return false
	}
	if c.data(ctx) == before || latest && c.outsideData() != w.dataBefore {
		c.report("%s: the undo does not restore the data", w.tool)
	}
	if !step.InStore {
		if committed, err := c.committed(ctx, w.journal.undo().Images, own.undo().Transaction); !committed {
			c.report("%s: Committed is not true for an undo that ran: %v", w.tool, err)
		}
	}
	c.wantUnchanged(ctx, w.tool, "a second undo", func() { _ = run(&journal{}) })
	return true
}
