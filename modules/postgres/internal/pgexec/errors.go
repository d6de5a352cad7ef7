package pgexec

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
)

var (
	// ErrBusy is a statement that got no connection in time, and did not run.
	ErrBusy = errors.New("no connection became free")

	// ErrOutcomeUnknown is a write whose COMMIT was never answered.
	ErrOutcomeUnknown = errors.New("the connection was lost during COMMIT")

	errProtocol = errors.New("the server sent a malformed or oversized message")
)

// A ConnectionError is a database that can't be reached, or that went away.
// Nothing was changed.
type ConnectionError struct{ Cause error }

func (e *ConnectionError) Error() string { return e.Cause.Error() }
func (e *ConnectionError) Unwrap() error { return e.Cause }

func isTimeout(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }

// A ServerError is Postgres refusing a statement. It leaves out the detail and
// the context, which quote rows that the statement may have no right to read.
type ServerError struct {
	SQLState, Message, Hint, Constraint string

	// Position counts characters of the statement from 1, and is otherwise 0.
	Position int

	fatal bool
}

func (e *ServerError) Error() string { return e.Message + " (SQLSTATE " + e.SQLState + ")" }

// parseServerError also takes a message whose end was cut off.
func parseServerError(body []byte) *ServerError {
	const maxText = 2000
	e := new(ServerError)
	for field := range bytes.SplitSeq(body, []byte{0}) {
		if len(field) == 0 {
			break
		}
		text := strings.ToValidUTF8(string(field[1:min(len(field), maxText)]), "")
		if len(field) > maxText {
			text += "…"
		}
		switch field[0] {
		case 'S', 'V':
			e.fatal = text == "FATAL" || text == "PANIC"
		case 'C':
			e.SQLState = text
		case 'M':
			e.Message = text
		case 'H':
			e.Hint = text
		case 'n':
			e.Constraint = text
		case 'P':
			e.Position, _ = strconv.Atoi(text) // 0 is no position
		}
	}
	return e
}
