package tool

import (
	"context"
	"time"
)

// An Undo is what is kept of a write, so that a person can take it back.
type Undo struct {
	// Summary is one short line, such as "Update 3 rows in public.orders". It holds
	// no personal data.
	Summary string

	// Images is what Undoer needs. It is kept sealed for Lifetime, or for good if that is 0.
	Images   []byte
	Lifetime time.Duration

	// Refusal stands in place of Images. It is a sentence on why the write can't be
	// undone, and on what reverses it, if anything does.
	Refusal string

	// Transaction identifies that of an outside system, which has yet to commit.
	Transaction string
}

// A Journal keeps the Undo of one running write. A write that gives it none can't be undone.
type Journal interface {
	// Keep is called at most once, as the last thing before the write commits. Images
	// are on disk when it returns, or else in the transaction of a step that is InStore.
	// After an error, the write must be rolled back.
	Keep(context.Context, Undo) error
}

// An Undoer is a Provider whose writes keep Images.
type Undoer interface {
	// PrepareUndo returns the write that takes one back, for a person who could have
	// approved that. The step has a Preview. Both it and Run give a ClassConflict if
	// the undo would overwrite later work, or can't restore all. Unless the step is
	// InStore, Run calls Journal.Keep with its own Transaction, and nothing else.
	PrepareUndo(ctx context.Context, person Caller, images []byte) (Step, error)

	// Committed says how a Transaction ended, if the gateway stopped before it
	// learned that. It is an error if that can't be told, or not yet.
	Committed(ctx context.Context, images []byte, transaction string) (bool, error)
}
