package pgexec

import (
	"bytes"
	"errors"
	"os"
	"regexp"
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

	// Position counts characters from 1, and is otherwise 0. Unless Parsing is set,
	// it may be one in a row's text, and not in the statement.
	Position int

	// Parsing says that Postgres had only the statement's text, and Running that it
	// had begun to read or change rows.
	Parsing, Running bool

	// Raised says that the message is a function's own, as from RAISE. Depth counts
	// the functions, statements and values that Postgres was in the middle of.
	Raised bool
	Depth  int

	fatal bool
}

// Class is the first two characters of the SQLSTATE.
func (e *ServerError) Class() string { return e.SQLState[:min(2, len(e.SQLState))] }

// EndsLongTransaction reports whether the server closed the connection because
// a transaction took too long.
func (e *ServerError) EndsLongTransaction() bool {
	return e.SQLState == "25P04" || e.SQLState == "25P03"
}

// MetLock reports whether the statement gave up waiting for another transaction.
func (e *ServerError) MetLock() bool { return e.SQLState == "40P01" || e.SQLState == "55P03" }

// leavesOutcomeOpen holds if the sender, such as a pooler or a foreign data
// wrapper, has itself lost the server that does the work.
func (e *ServerError) leavesOutcomeOpen() bool { return e.Class() == "08" || e.SQLState == "40003" }

func (e *ServerError) Error() string { return e.Message + " (SQLSTATE " + e.SQLState + ")" }

// languageSource matches the files of PL/pgSQL and the other procedural languages.
var languageSource = regexp.MustCompile(`^pl(_|py|perl|tcl|v8)`)

// parseServerError also takes a message whose end was cut off.
func parseServerError(body []byte) *ServerError {
	const maxText = 2000
	// The source file comes last. Until it is seen, the worst is assumed.
	e := &ServerError{Raised: true, Depth: 2}
	depth := 0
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
		case 'W':
			depth = 1 + bytes.Count(field, []byte{'\n'})
		case 'F':
			e.Raised, e.Depth = languageSource.MatchString(text), depth
		case 'P':
			e.Position, _ = strconv.Atoi(text) // 0 is no position
		}
	}
	return e
}
