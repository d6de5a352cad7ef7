package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	saved *row
}

// Begin stores nothing yet. tx is nil unless the write is InStore.
func (j *Journal) Begin(tx *store.Tx, e Entry) *Write { return &Write{journal: j, tx: tx, entry: e} }

// Keep implements tool.Journal. Only images are worth waiting for.
func (w *Write) Keep(ctx context.Context, undo tool.Undo) error {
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
		w.saved = w.row(Done, undo)
		err = insert(ctx, w.tx, w.saved)
	} else {
		w.saved = w.row(Pending, undo)
		err = w.journal.writer.insertNow(w.saved)
	}
	if err != nil {
		w.saved = nil // if it was stored all the same, it is settled like one that a crash left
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
	case w.saved != nil && w.tx == nil:
		w.journal.writer.markLater(w.saved.seq, Done)
	case w.saved != nil, unchanged, !w.listed():
	case w.tx != nil:
		return insert(ctx, w.tx, w.row(Done, tool.Undo{}))
	default:
		w.journal.writer.insertLater(w.row(Done, tool.Undo{}))
	}
	return nil
}

// Failed is for a write that changed nothing.
func (w *Write) Failed() {
	if w.saved != nil && w.tx == nil {
		w.journal.writer.markLater(w.saved.seq, Void)
	}
}

// Uncertain is for a write that may have been applied. It stays pending.
func (w *Write) Uncertain() {
	if w.saved == nil && w.tx == nil && w.listed() {
		w.journal.writer.insertLater(w.row(Pending, tool.Undo{}))
	}
}

// listed reports whether the write gets an entry although it has no images.
func (w *Write) listed() bool { return w.kept || w.entry.Credential != "" }

func (w *Write) row(state State, undo tool.Undo) *row {
	e, now := &w.entry, w.journal.now()
	var images []byte
	var expires int64
	if len(undo.Images) == 0 {
		e.Refusal, expires = cmp.Or(e.Refusal, keptNothing), now+retention.Milliseconds()
	} else if images = w.journal.store.Seal(undo.Images, place(e, "images")); undo.Lifetime != 0 {
		expires = now + undo.Lifetime.Milliseconds()
	}
	return &row{auditID: e.ID, values: [...]any{
		e.ID, e.Plan, e.Credential, strings.Join(e.Approvers, " "), w.tx != nil, string(state), []byte(undo.Transaction), now, expires,
		w.journal.sealBrief(e), images,
	}}
}

// A row is an entry on its way to the store, which gives it its seq.
type row struct {
	auditID string
	values  [rowColumns]any
	seq     int64
}

const (
	insertRows = `INSERT INTO journal (audit_id, plan_id, credential_id, approvers, in_store, state, txn, written_at, expires_at, brief, images) VALUES `
	rowColumns = 11
)

func insert(ctx context.Context, tx *store.Tx, rows ...*row) error {
	args, byID := make([]any, 0, len(rows)*rowColumns), make(map[string]*row, len(rows))
	for _, r := range rows {
		args, byID[r.auditID] = append(args, r.values[:]...), r
	}
	return tx.Query(ctx, insertRows+store.Placeholders(len(rows), rowColumns)+` RETURNING audit_id, seq`, args, func(inserted store.Row) error {
		var id string
		var seq int64
		if err := inserted.Scan(&id, &seq); err != nil {
			return err
		}
		byID[id].seq = seq
		return nil
	})
}
