// Package journal keeps an entry for each write that ran, with what it takes to
// undo it. The dispatcher runs writes and undoes them; this package holds their states.
//
//	pending → done | void
//	done → undone | erased
//	done → undoing → undone | done again
//
// Only a write to an outside system is ever pending or undoing. Both states are on
// disk, with the id of the transaction, before that commits. So whatever a crash
// leaves behind, the provider can say how it ended.
package journal

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

// ErrNoWrite is an id that has no entry.
var ErrNoWrite = errors.New("no write has this id: give a plan's id, or the auditId of a call that changed something. " +
	"A write that can't be undone is forgotten after 30 days")

// State is where a write stands.
type State string

// The states. A Void write never committed, and is not listed. A Restored one
// came back with a backup, and may have been undone since that was taken.
const (
	Pending  State = "pending"
	Done     State = "done"
	Void     State = "void"
	Undoing  State = "undoing"
	Undone   State = "undone"
	Erased   State = "erased"
	Restored State = "restored"
)

// An Entry is one write.
type Entry struct {
	// Seq orders writes to the same data as they committed.
	Seq int64

	// ID is the audit id of the decision. Plan is empty if the write was not held,
	// and Credential if a person made it.
	ID, Plan, Credential string

	Approvers []string
	Brief

	State     State
	WrittenAt time.Time

	// HasImages is false for a write that kept none, and once they have expired.
	// KeptUntil is when they will, or zero.
	HasImages bool
	KeptUntil time.Time

	// UndoID is the audit id of the undo.
	UndoID, UndoneBy string
	UndoneAt         time.Time

	try         int64
	transaction []byte
}

// A Brief is the sealed part of an Entry.
type Brief struct {
	// User made the write, or owns the credential that did.
	User     string `json:"user"`
	Provider string `json:"provider"`
	Tool     string `json:"tool"`
	Summary  string `json:"summary"`

	// Intent is the agent's own words.
	Intent string `json:"intent,omitempty"`

	// Refusal says why the write kept no images.
	Refusal string `json:"refusal,omitempty"`
}

// AgentOwner is empty for a write that a person made.
func (e *Entry) AgentOwner() string {
	if e.Credential == "" {
		return ""
	}
	return e.User
}

// Unsettled reports whether a transaction was on its way when the entry was last written.
func (e *Entry) Unsettled() bool { return e.State == Pending || e.State == Undoing }

// Undoable reports whether an undo may be tried, once the entry is settled.
func (e *Entry) Undoable() bool { return e.HasImages && (e.State == Done || e.Unsettled()) }

// WhyNot says what stands in the way of an undo, or is empty.
func (e *Entry) WhyNot() string {
	const cannot = "this write can't be undone"
	switch {
	case e.State == Undone:
		return fmt.Sprintf("this write was already undone by %s, at %s", e.UndoneBy, e.UndoneAt.Format("2006-01-02 15:04:05 MST"))
	case e.State == Void:
		return "this write never committed, so there is nothing to undo"
	case e.State == Erased:
		return cannot + ": a record that it changed has been erased since, and with it the values to go back to"
	case e.State == Restored:
		return cannot + ": the gateway's store was restored from a backup, which can't tell whether it has been undone since"
	case !e.HasImages && e.Unsettled():
		return "whether this write stands is unknown: check the data. " + e.whyNoImages()
	case !e.HasImages:
		return e.whyNoImages()
	case e.State == Pending:
		return "whether this write committed is not known yet, so it can't be undone now: try again shortly, and check that its database is up"
	case e.State == Undoing:
		return "an undo by " + e.UndoneBy + " has begun, and whether it committed is not known yet: try again shortly, and check that its database is up"
	default:
		return ""
	}
}

// whyNoImages says once that the write can't be undone, as a provider's sentence may do so itself.
func (e *Entry) whyNoImages() string {
	if strings.Contains(e.Refusal, "can't be undone") {
		return e.Refusal
	}
	return "This write can't be undone. " + cmp.Or(e.Refusal, "What was kept to undo it has expired.")
}

// Images expire by the clock, before Sweep drops them. So every query goes by
// hasImages, with the time as $1.
const (
	hasImages     = `(images IS NOT NULL AND (expires_at = 0 OR expires_at > $1))`
	selectEntries = `SELECT seq, audit_id, try, plan_id, credential_id, approvers, state, txn, written_at, expires_at, ` + hasImages + `,
		undo_id, undone_by, undone_at, brief FROM journal `
)

func (j *Journal) scan(row store.Row) (*Entry, error) {
	e := new(Entry)
	var approvers string
	var written, expires, undone int64
	var brief []byte
	err := row.Scan(&e.Seq, &e.ID, &e.try, &e.Plan, &e.Credential, &approvers, &e.State, &e.transaction, &written, &expires, &e.HasImages,
		&e.UndoID, &e.UndoneBy, &undone, &brief)
	if err != nil {
		return nil, err
	}
	e.Approvers, e.WrittenAt, e.UndoneAt = strings.Fields(approvers), time.UnixMilli(written).UTC(), time.UnixMilli(undone).UTC()
	if e.HasImages && expires != 0 {
		e.KeptUntil = time.UnixMilli(expires).UTC()
	}
	return e, j.unsealBrief(brief, e)
}
