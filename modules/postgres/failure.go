package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// A problem is an error as the agent reads it.
type problem struct {
	SQLState string `json:"sqlstate"`
	Message  string `json:"message"`
	Hint     string `json:"hint,omitempty"`
	Position int    `json:"position,omitempty"`
	// Statement is that of a list which failed, from 1.
	Statement int `json:"statement,omitempty"`

	// logged replaces Message in the audit log and past a budget, if that may quote a row.
	logged string

	// class replaces SQLState as the error's class, if the gateway acts on it.
	class string

	// locked is tool.Error.Locked.
	locked bool
}

// A failedAnswer is the answer to a call that was allowed, and failed.
type failedAnswer struct {
	Allowed bool     `json:"allowed"`
	Error   *problem `json:"error"`
}

// problemOf returns nil for a cancellation, and for a fault of ours.
func (db *database) problemOf(err error) *problem {
	name := "The database"
	if db.name != policy.DefaultDatabase {
		name += " " + db.name
	}
	if lost, ok := errors.AsType[*pgexec.ConnectionError](err); ok {
		return &problem{
			class: tool.ClassUnavailable, SQLState: "08006", Message: fmt.Sprintf("%s is unavailable: %s", name, lost.Cause),
			Hint: "Nothing was changed. Try again shortly, and tell the user if it lasts.",
		}
	}
	if e, ok := errors.AsType[*pgexec.ServerError](err); ok && e.EndsLongTransaction() {
		return &problem{
			SQLState: e.SQLState, Message: e.Message, logged: "the transaction timed out (SQLSTATE " + e.SQLState + ")",
			Hint: "This is a timeout that the database sets for the role. Nothing was changed. Make the statement faster, or split it up.",
		}
	} else if ok {
		return &problem{SQLState: e.SQLState, Message: e.Message, Hint: e.Hint, Position: e.Position, logged: withoutData(e), locked: e.MetLock()}
	}
	switch {
	case errors.Is(err, pgexec.ErrStale):
		return &problem{
			class: tool.ClassStale, SQLState: "40001", Message: "A definition that the statement uses changed after it was checked.",
			Hint: "Nothing was changed. Try again once the schema change has ended.",
		}
	case errors.Is(err, pgexec.ErrBusy):
		return &problem{
			class: tool.ClassUnavailable, SQLState: "53300", Message: name + " is busy: no connection became free in time.",
			Hint: "Nothing was run. Wait for your other statements to end, then try again.",
		}
	case errors.Is(err, pgexec.ErrOutcomeUnknown):
		return &problem{
			class: tool.ClassUncertain, SQLState: "08007", Message: "The write may or may not have been applied: " + err.Error(),
			Hint: "Read the rows to find out, before you send it again.",
		}
	default:
		return nil
	}
}

// withoutData keeps Postgres's words only if they come from parsing the statement,
// before any row was read, and point into it.
func withoutData(e *pgexec.ServerError) string {
	switch {
	case e.Parsing && e.Position > 0:
		return e.Error()
	case e.SQLState == "57014":
		return "the statement timed out or was cancelled (SQLSTATE 57014)"
	case e.Class() == "23" && e.Constraint != "" && !e.Raised:
		return fmt.Sprintf("constraint %q was violated (SQLSTATE %s)", e.Constraint, e.SQLState)
	default:
		return "Postgres raised SQLSTATE " + e.SQLState + "; its message may quote data, and is left out"
	}
}

// failed is the error of a call that was allowed.
func (db *database) failed(err error) error {
	if errors.Is(err, pgexec.ErrStale) {
		db.catalog.Invalidate()
	}
	if p := db.problemOf(err); p != nil {
		return p.toolError()
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		// This came before any COMMIT. The gateway would take a plain error for an uncertain write.
		return fmt.Errorf("%w: %w", &tool.Error{Class: tool.ClassCancelled, Message: "the call was cancelled"}, err)
	}
	return err
}

func (p *problem) toolError() *tool.Error {
	message := p.logged
	if message == "" {
		message = p.Message
	}
	return &tool.Error{Class: cmp.Or(p.class, p.SQLState), Message: message, Locked: p.locked, Body: failedAnswer{true, p}}
}

// catalogError is the error of a call that can't be decided without the catalog.
func (db *database) catalogError(err error) error {
	p := db.problemOf(err)
	if errors.Is(err, context.DeadlineExceeded) && p == nil {
		p = &problem{SQLState: "57014", Message: "Reading it took too long."}
	}
	if p == nil {
		return err
	}
	return &tool.Error{Class: tool.ClassUnavailable, Message: "Nothing was run, as the database's catalog could not be read. " + p.Message}
}
