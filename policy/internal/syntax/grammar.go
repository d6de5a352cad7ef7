package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// A Grammar is the major version of the Postgres that will run a statement. Zero
// stands for the parser's own.
//
// The parser knows one version. Syntax that an older server lacks is an error
// there, and harmless. This file is about the text that both accept, and read
// differently.
type Grammar int

const parserGrammar Grammar = 17

// keywordSince is the version from which a word has a meaning of its own in an
// expression or in FROM. Before that, it names a column, a function or a table.
func keywordSince(word, next pg.Token) Grammar {
	switch word {
	case pg.Token_SYSTEM_USER, pg.Token_JSON_ARRAY, pg.Token_JSON_ARRAYAGG, pg.Token_JSON_OBJECT, pg.Token_JSON_OBJECTAGG:
		return 16
	case pg.Token_JSON_EXISTS, pg.Token_JSON_QUERY, pg.Token_JSON_SCALAR, pg.Token_JSON_SERIALIZE,
		pg.Token_JSON_TABLE, pg.Token_JSON_VALUE, pg.Token_MERGE_ACTION:
		return 17
	case pg.Token_JSON:
		if next == openParen {
			return 17
		}
	default:
	}
	return 0
}

// respell quotes the words that are plain names to the server. Every version
// then reads the text as that server would have read the original.
func (g Grammar) respell(s *Statement) *Statement {
	if g == 0 || g >= parserGrammar {
		return s
	}
	var edits []Edit
	for i, t := range s.tokens {
		if g < keywordSince(t.kind, s.tokens[min(i+1, len(s.tokens)-1)].kind) {
			// The spaces keep it apart from a quoted neighbour.
			edits = append(edits, Edit{int(t.start), int(t.end), ` "` + strings.ToLower(s.Text[t.start:t.end]) + `" `})
		}
	}
	if edits == nil {
		return s
	}
	respelling := s.Edit(edits)
	next := &Statement{Text: respelling.String(), tokens: slices.Clone(s.tokens), sent: s, respelling: &respelling}
	var shift int32
	for i, t := range s.tokens {
		next.tokens[i].start, next.tokens[i].end = t.start+shift, t.end+shift
		if len(edits) > 0 && edits[0].Start == int(t.start) {
			next.tokens[i] = token{start: t.start + shift + 1, end: t.end + shift + 3, kind: pg.Token_IDENT}
			edits, shift = edits[1:], shift+4
		}
	}
	return next
}

// checkNumbers refuses 1_000 and 0x1F, which before 16 are an error, or a number
// and an alias.
func (g Grammar) checkNumbers(s *Statement) error {
	if g == 0 || g >= 16 {
		return nil
	}
	for _, t := range s.tokens {
		if text := s.Text[t.start:t.end]; (t.kind == pg.Token_ICONST || t.kind == pg.Token_FCONST) && strings.ContainsAny(text, "_xXoObB") {
			return fmt.Errorf("the server is Postgres %d, which doesn't read %s as a number; write it in plain decimal digits", g, clip(text, 40))
		}
	}
	return nil
}

var errReturningWith = errors.New("RETURNING WITH (OLD AS …, NEW AS …) can't be checked; " +
	"leave that clause out, and on Postgres 18 write old.column and new.column")

// explainNewer adds what a newer server may accept to the parser's error.
func (g Grammar) explainNewer(s *Statement, err error) error {
	switch {
	case s.has(pg.Token_RETURNING, pg.Token_WITH):
		return errReturningWith
	case g > parserGrammar:
		return fmt.Errorf("%w. Syntax that is newer than Postgres %d's can't be checked, and is refused too", err, parserGrammar)
	}
	return err
}

// RowVersions are the names that RETURNING has for its target's row, from
// Postgres 18 on. An item in FROM can take them.
func RowVersions() []string { return []string{"old", "new"} }

// LacksRowVersions reports whether the server is known to be older than that.
func (g Grammar) LacksRowVersions() bool { return g > 0 && g < 18 }
