package dispatch

import (
	"context"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/journal"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

const (
	// rewindTime is when a rewind pauses, so that its answer comes before a proxy gives up.
	rewindTime = 20 * time.Second

	rewindBatch = 100
)

// A Tally sorts an agent's writes by what one person's rewind does with them. It
// passes over all but ToUndo.
type Tally struct{ ToUndo, Undone, NotUndoable, Forbidden int }

// Total counts every write.
func (t Tally) Total() int { return t.ToUndo + t.Undone + t.NotUndoable + t.Forbidden }

// Tally counts the writes of a span. owner is that of its credential.
func (d *Dispatcher) Tally(ctx context.Context, person tool.Caller, owner string, span journal.Span) (t Tally, err error) {
	if err := d.Journal.SettleSpan(ctx, span); err != nil {
		return t, err
	}
	counts, err := d.Journal.Count(ctx, span)
	for _, c := range counts {
		switch {
		case c.Like.State == journal.Undone:
			t.Undone += c.N
		case !c.Like.Undoable():
			t.NotUndoable += c.N
		case d.WhyForbidden(person, c.Like.Approvers, owner) != "":
			t.Forbidden += c.N
		default:
			t.ToUndo += c.N
		}
	}
	return t, err
}

// A RewindRequest asks to undo the writes that a person was shown.
type RewindRequest struct {
	Auth       access.Auth
	ClientName string

	// Owner is that of the Span's credential, and Shown the ToUndo of its Tally.
	Span  journal.Span
	Owner string
	Shown int
}

// Rewound is how far a rewind came, whatever its error.
type Rewound struct {
	Undone int

	// StoppedAt is the write that the error is about, if it is about one.
	StoppedAt *journal.Entry

	// Paused says that the time was up. The same span can be rewound further.
	Paused bool
}

// Rewind undoes an agent's writes, newest first, each as an undo of its own. It
// stops at the first that fails.
func (d *Dispatcher) Rewind(ctx context.Context, req RewindRequest) (done Rewound, err error) {
	person, err := d.Authority.Current(ctx, req.Auth)
	if err != nil {
		return done, err
	}
	// A write that was still committing has its place in the span, and was not shown.
	if tally, err := d.Tally(ctx, person.Caller, req.Owner, req.Span); err != nil {
		return done, err
	} else if tally.ToUndo > req.Shown {
		return done, outdated("there is more to undo than you were shown, so nothing was undone: look at the list again")
	}
	for span, until := req.Span, d.Store.Now().Add(rewindTime); ; {
		writes, err := d.Journal.Undoable(ctx, span, rewindBatch)
		if err != nil || len(writes) == 0 {
			return done, err
		}
		for _, write := range writes {
			span.Through = write.Seq - 1
			if d.WhyForbidden(person.Caller, write.Approvers, write.AgentOwner()) != "" {
				continue
			}
			if done.Paused = d.Store.Now().After(until); done.Paused {
				return done, nil
			}
			if undone, err := d.rewindOne(ctx, req, write); err != nil {
				done.StoppedAt = write
				return done, err
			} else if undone {
				done.Undone++
			}
		}
	}
}

// rewindOne passes over a write that never committed, or that someone else has just undone.
func (d *Dispatcher) rewindOne(ctx context.Context, req RewindRequest, write *journal.Entry) (undone bool, err error) {
	if write, err = d.Journal.Reread(ctx, write); err != nil || write.State == journal.Void || write.State == journal.Undone {
		return false, err
	}
	if reason := write.WhyNot(); reason != "" {
		return false, outdated("%s", reason)
	}
	_, err = d.Undo(ctx, UndoRequest{Auth: req.Auth, ID: write.ID, ClientName: req.ClientName})
	return err == nil, err
}
