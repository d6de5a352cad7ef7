// Package syntax turns untrusted text into one parsed statement without risk to
// the process, and edits that text by token position. It knows no policy.
package syntax

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"
	"github.com/pganalyze/pg_query_go/v6/parser"
)

// MaxBytes is the length of the longest text that is parsed.
const MaxBytes = 1 << 20

// ErrMultiple reports a text that holds several statements.
var ErrMultiple = errors.New("the text holds more than one statement; send each in a call of its own")

var errEmpty = errors.New("the text holds no statement; send one SQL statement")

// Statement is a text and as much as could be read of it.
type Statement struct {
	// Text is what was sent, but for words that a Grammar has put in quotes.
	Text string
	// Tree is nil if Parse failed.
	Tree *pg.Node
	// Version is the parser's.
	Version int32

	// tokens omits comments. It is nil if the text could not be scanned.
	tokens []token
	// start and end bound the statement in Text, without any semicolon.
	start, end int

	// sent and respelling are set if Text is not what was sent.
	sent       *Statement
	respelling *Edited
}

// Parse reads one statement in the parser's own grammar.
func Parse(text string) (*Statement, error) { return parserGrammar.Parse(text) }

// Parse reads one statement. The Statement is never nil, so that text that was
// refused can still be logged. Errors are worded for the sender.
func (g Grammar) Parse(text string) (*Statement, error) {
	s := &Statement{Text: text}
	switch {
	case len(text) > MaxBytes:
		return s, fmt.Errorf("the statement is %d bytes long and the limit is 1 MiB; split it up", len(text))
	case strings.IndexByte(text, 0) >= 0:
		// The parser would stop at the NUL and check only what precedes it.
		return s, errors.New("the statement contains a NUL character; remove it")
	case !utf8.ValidString(text):
		return s, errors.New("the statement is not valid UTF-8; send it in that encoding")
	}
	var err error
	if s.tokens, err = scan(text); err != nil {
		return s, s.explain(err)
	}
	s = g.respell(s)
	if err := cmp.Or(checkDepth(s.tokens), g.checkNumbers(s)); err != nil {
		return s, err
	}
	result, err := pg.Parse(s.Text)
	switch {
	case err != nil:
		return s, g.explainNewer(s, s.explain(err))
	case len(result.Stmts) == 0:
		return s, errEmpty
	case len(result.Stmts) > 1:
		return s, ErrMultiple
	}
	raw := result.Stmts[0]
	s.Version = result.Version
	s.Tree, s.start, s.end = raw.Stmt, int(raw.StmtLocation), len(s.Text)
	if raw.StmtLen > 0 {
		s.end = s.start + int(raw.StmtLen)
	}
	return s, nil
}

// explain rewords a parser error. The parser quotes the text near the fault,
// which may be very long or a password.
func (s *Statement) explain(err error) error {
	var cause *parser.Error
	if !errors.As(err, &cause) {
		return fmt.Errorf("the statement could not be parsed: %w", err)
	}
	message := clip(cause.Message, 200)
	if s.Redacted() != cmp.Or(s.sent, s).Text {
		message, _, _ = strings.Cut(message, " at or near ")
	}
	if cause.Cursorpos > 0 {
		message += fmt.Sprintf(" (character %d)", s.Edit(nil).Position(cause.Cursorpos))
	}
	return fmt.Errorf("the statement is not valid PostgreSQL: %s", message)
}

// Verb is the statement's first word, in upper case.
func (s *Statement) Verb() string {
	for _, t := range s.tokens {
		if t.keyword {
			return strings.ToUpper(s.Text[t.start:t.end])
		}
	}
	return ""
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
