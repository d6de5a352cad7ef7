package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

const keptNothing = "Its tool keeps nothing with which to take it back."

var (
	errKeptTwice = errors.New("the provider called Journal.Keep twice")

	// errNotKept lets a provider pass an error of Keep on, without its counting as uncertain.
	errNotKept = &tool.Error{Class: tool.ClassUnavailable, Message: "the gateway's store failed before the commit, so nothing was changed"}
)

// A Write is the tool.Journal of one running write. Once Run has returned, one of
// Succeeded, Failed and Uncertain must be called.
type Write struct {
	journal *Journal
	tx      *store.Tx
	entry   Entry
	kept    bool

	// saved is set once the entry is on disk, or in tx.
	saved bool
}

// Begin stores nothing yet. tx is nil unless the write is InStore.
func (j *Journal) Begin(tx *store.Tx, e Entry) *Write {
	e.try = rand.Int64()
	return &Write{journal: j, tx: tx, entry: e}
}

// Keep implements tool.Journal. Only images are worth waiting for.
func (w *Write) Keep(_ context.Context, undo tool.Undo) error {
	if w.kept {
		return errKeptTwice
	}
	w.kept = true
	w.entry.Summary = cmp.Or(undo.Summary, w.entry.Summary)
	if undo.Refusal != "" || len(undo.Images) == 0 || w.journal.Undoer(&w.entry) == nil {
		w.entry.Refusal = prose.Sentence(undo.Refusal)
		return nil
	}
	var err error
	if w.tx != nil {
		insert(w.row(Done, undo)).queue(w.tx)
	} else {
		err = w.journal.writer.insertNow(w.row(Pending, undo))
	}
	// An entry that was stored despite an error is settled like one that a crash left.
	if w.saved = err == nil; !w.saved {
		return notKept(err)
	}
	return nil
}

func notKept(cause error) error { return fmt.Errorf("%w: %w", errNotKept, cause) }

// Succeeded can fail only for a write that is InStore, which must then be rolled back.
func (w *Write) Succeeded(ctx context.Context, result tool.Result) error {
	// A provider that can undo keeps something for each write that changes anything.
	unchanged := !w.kept && result.RowsAffected == 0 && w.journal.Undoer(&w.entry) != nil
	switch {
	case w.saved && w.tx == nil:
		w.journal.writer.later(linger, deferred{done: []*Entry{&w.entry}})
	case w.saved, unchanged, !w.listed():
	case w.tx != nil:
		return insert(w.row(Done, tool.Undo{})).run(ctx, w.tx)
	default:
		w.journal.writer.later(linger, deferred{rows: []row{w.row(Done, tool.Undo{})}})
	}
	return nil
}

// Failed is for a write that changed nothing.
func (w *Write) Failed() {
	if w.saved && w.tx == nil {
		w.journal.writer.later(linger, deferred{void: []*Entry{&w.entry}})
	}
}

// Uncertain is for a write that may have been applied. It stays pending.
func (w *Write) Uncertain() {
	if !w.saved && w.tx == nil && w.listed() {
		w.journal.writer.later(linger, deferred{rows: []row{w.row(Pending, tool.Undo{})}})
	}
}

// listed reports whether the write gets an entry although it has no images.
func (w *Write) listed() bool { return w.kept || w.entry.Credential != "" }

func (w *Write) row(state State, undo tool.Undo) row {
	e, now := &w.entry, w.journal.now()
	var images []byte
	var expires int64
	if len(undo.Images) == 0 {
		e.Refusal, expires = cmp.Or(e.Refusal, keptNothing), now+retention.Milliseconds()
	} else if images = w.journal.store.Seal(undo.Images, place(e, "images")); undo.Lifetime != 0 {
		expires = now + undo.Lifetime.Milliseconds()
	}
	return row{
		e.ID, e.try, e.Plan, e.Credential, strings.Join(e.Approvers, " "), w.tx != nil, string(state), []byte(undo.Transaction), now, expires,
		w.journal.sealBrief(e), images,
	}
}
