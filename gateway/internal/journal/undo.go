package journal

import (
	"context"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// askTimeout bounds a provider's answer on how a transaction ended.
const askTimeout = 5 * time.Second

// ErrOvertaken is an entry that is no longer as it was read.
var ErrOvertaken = &tool.Error{Class: tool.ClassConflict, Message: "another undo of this write came first, or it has just expired"}

func moved(changed int64, err error) error {
	if err == nil && changed == 0 {
		return ErrOvertaken
	}
	return err
}

// An Undo is one attempt to take a write back, and the tool.Journal of its step.
type Undo struct {
	journal *Journal
	entry   *Entry

	// id is the audit id of the undo.
	id, by  string
	inStore bool
}

// BeginUndo stores nothing yet.
func (j *Journal) BeginUndo(e *Entry, auditID, by string, inStore bool) *Undo {
	return &Undo{journal: j, entry: e, id: auditID, by: by, inStore: inStore}
}

// Keep implements tool.Journal. Of all attempts on all replicas, it lets one commit.
func (u *Undo) Keep(ctx context.Context, undo tool.Undo) error {
	if u.inStore {
		return nil
	}
	err := moved(u.journal.store.Exec(ctx, `UPDATE journal SET state = 'undoing', txn = $1, undo_id = $2, undone_by = $3, undone_at = $4
		WHERE seq = $5 AND state = 'done'`, []byte(undo.Transaction), u.id, u.by, u.journal.now(), u.entry.Seq))
	if err != nil && !errors.Is(err, ErrOvertaken) {
		return notKept(err)
	}
	return err
}

// Lock keeps other undos of the write out until tx ends, or returns ErrOvertaken. It
// doesn't lock the entry, which an erasure takes while it holds the provider's data.
func (u *Undo) Lock(ctx context.Context, tx *store.Tx) error {
	if err := tx.Lock(ctx, "undo/"+u.entry.ID); err != nil {
		return err
	}
	var done int64
	err := tx.QueryRow(ctx, `SELECT count(*) FROM journal WHERE seq = $1 AND state = 'done'`, u.entry.Seq).Scan(&done)
	return moved(done, err)
}

// Finish marks the write as undone, and drops its images. It returns ErrOvertaken if
// another undo has come first, or has settled this one.
func (u *Undo) Finish(ctx context.Context, tx *store.Tx) error {
	return moved(tx.Exec(ctx, `UPDATE journal SET state = 'undone', undo_id = $1, undone_by = $2, undone_at = $3, images = NULL, expires_at = $4
		WHERE seq = $5 AND (state = 'done' OR state = 'undoing' AND undo_id = $1)`,
		u.id, u.by, u.journal.now(), u.journal.now()+retention.Milliseconds(), u.entry.Seq))
}

// Release takes back Keep, if that was called, for an undo that changed nothing.
func (u *Undo) Release(ctx context.Context, tx *store.Tx) error {
	_, err := tx.Exec(ctx, `UPDATE journal SET state = 'done', undo_id = '', undone_by = '', undone_at = 0
		WHERE seq = $1 AND state = 'undoing' AND undo_id = $2`, u.entry.Seq, u.id)
	return err
}

// Reread returns an entry as it is now, settled if it can be.
func (j *Journal) Reread(ctx context.Context, e *Entry) (*Entry, error) {
	e, err := j.read(ctx, e.Seq)
	if err != nil {
		return nil, err
	}
	return j.settled(ctx, e)
}

func (j *Journal) read(ctx context.Context, seq int64) (*Entry, error) {
	return j.scan(j.store.QueryRow(ctx, selectEntries+`WHERE seq = $2`, j.now(), seq))
}

// settled asks the provider how an unsettled entry's transaction ended, and returns
// the entry as it is then. If the provider can't tell, it stays unsettled.
func (j *Journal) settled(ctx context.Context, e *Entry) (*Entry, error) {
	undoer := j.Undoer(e)
	if !e.Unsettled() || !e.HasImages || undoer == nil {
		return e, nil
	}
	if err := j.settle(ctx, undoer, e); err != nil && !errors.Is(err, ErrOvertaken) {
		return nil, err
	}
	return j.read(ctx, e.Seq)
}

func (j *Journal) settle(ctx context.Context, undoer tool.Undoer, e *Entry) error {
	images, err := j.Images(ctx, e)
	if err != nil {
		return err
	}
	brief, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	committed, err := contract.Guard(func() (bool, error) { return undoer.Committed(brief, images, string(e.transaction)) })
	if err != nil {
		j.log.Warn("how a transaction ended is not known yet", "audit_id", e.ID, "state", e.State, "error", err)
		return nil
	}
	undo := j.BeginUndo(e, e.UndoID, e.UndoneBy, false)
	return j.store.Write(ctx, func(tx *store.Tx) error {
		switch {
		case e.State == Pending && committed:
			return mark(Done, e).run(ctx, tx)
		case e.State == Pending:
			return mark(Void, e).run(ctx, tx)
		case committed:
			return undo.Finish(ctx, tx)
		default:
			return undo.Release(ctx, tx)
		}
	})
}
