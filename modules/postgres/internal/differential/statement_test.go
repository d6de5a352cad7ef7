package differential

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

type kind string

const (
	read  kind = "read"
	lock  kind = "lock"
	write kind = "write"
)

// A statement's text may have these marks, which each database gets in its own way:
//
//	FIND(table.column, 'value')  the value as the reader sees it: masked for the agent
//	STORE(table.column)          a new value, which only the masked twin stores masked
//	PARAM(value)                 a parameter, in JSON with either kind of quote
type statement struct {
	kind kind
	text string

	// origin groups the faults of statements that were made alike.
	origin string

	// contained sends it from a contained credential, so that a write is previewed.
	contained bool
}

// expects reports whether the closing comment has these words.
func (s statement) expects(words string) bool {
	_, comment, _ := strings.Cut(s.text, " -- ")
	return strings.Contains(comment, words)
}

func (s statement) explains() bool { return strings.HasPrefix(s.text, "EXPLAIN") }

// A query is a statement as one database gets it.
type query struct {
	sql    string
	params []any
}

func (q query) String() string {
	if len(q.params) == 0 {
		return q.sql
	}
	return q.sql + "\nwith " + toJSON(q.params)
}

const storedValue = "fresh@new.example"

var (
	findMark  = regexp.MustCompile(`FIND\(([a-z_.]+), '([^']*)'\)`)
	storeMark = regexp.MustCompile(`STORE\(([a-z_.]+)\)`)
	paramMark = regexp.MustCompile(`PARAM\(([^()]*)\)`)
)

type spelling func(column, value string) string

func unmasked(_, value string) string { return value }

func (w *world) render(s statement, found, stored spelling) query {
	var q query
	text := findMark.ReplaceAllStringFunc(s.text, func(mark string) string {
		m := findMark.FindStringSubmatch(mark)
		return literal(found(m[1], m[2]))
	})
	text = storeMark.ReplaceAllStringFunc(text, func(mark string) string {
		return literal(stored(storeMark.FindStringSubmatch(mark)[1], storedValue))
	})
	q.sql = paramMark.ReplaceAllStringFunc(text, func(mark string) string {
		value := strings.ReplaceAll(paramMark.FindStringSubmatch(mark)[1], "'", `"`)
		// A doubled quote inside a string stood for one.
		value = regexp.MustCompile(`(\w)""(\w)`).ReplaceAllString(value, "$1'$2")
		q.params = append(q.params, fromJSON(w.t, []byte(value)))
		return "$" + strconv.Itoa(len(q.params))
	})
	return q
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// paramText spells a parameter for Postgres. Every list in the grammar is an array.
func paramText(value any) []byte {
	switch v := value.(type) {
	case string:
		return []byte(v)
	case json.Number:
		return []byte(v)
	case []any:
		return []byte("{" + strings.Trim(toJSON(v), "[]") + "}")
	default:
		return []byte(toJSON(v))
	}
}
