package capture

import (
	"bytes"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
)

// A cursor keeps the snapshot that it was opened with. query_to_xml runs a query under
// the snapshot of its caller, so each row of this cursor answers one query as of before
// the statement. The query can thus be chosen afterwards, when the statement has shown
// which tables and keys it changed. The planner must not see the number of rows, or it has
// the cursor compiled.
const (
	declarePast = `DECLARE gatehouse_past NO SCROLL CURSOR FOR
		SELECT query_to_xml(current_setting('gatehouse.past'), false, true, '') FROM (SELECT generate_series(1, (SELECT 1000000))) AS many`
	askPast   = `SELECT FROM set_config('gatehouse.past', $1, true)`
	fetchPast = `FETCH gatehouse_past`
	closePast = `CLOSE gatehouse_past`
)

// xmlEscapes are all that Postgres uses. It leaves control characters as they are,
// which an XML parser would refuse.
var xmlEscapes = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&", "&#x0d;", "\r")

// renewCursor comes before each statement. One that only inserts needs none.
func (r *Recorder) renewCursor(needed bool) {
	if r.hasCursor {
		r.tx.Queue(pgexec.Query{SQL: closePast})
	}
	if r.hasCursor = needed; needed {
		r.tx.Queue(pgexec.Query{SQL: declarePast, KeepPlan: true})
	}
}

// eachPast is pgexec.Tx.Each as of before the statement, for a query with so many columns, each
// named c and never NULL.
func (r *Recorder) eachPast(q pgexec.Query, columns int, visit func(values [][]byte)) error {
	r.tx.Queue(pgexec.Query{SQL: askPast, Params: []string{q.SQL}, KeepPlan: true})
	return r.tx.Each(pgexec.Query{SQL: fetchPast, MaxBytes: q.MaxBytes}, func(document [][]byte) {
		var row [][]byte
		for element := range bytes.SplitSeq(document[0], []byte("<c>")) {
			value, _, closed := bytes.Cut(element, []byte("</c>"))
			if !closed {
				continue
			} else if bytes.ContainsRune(value, '&') {
				value = []byte(xmlEscapes.Replace(string(value)))
			}
			if row = append(row, value); len(row) == columns {
				visit(row)
				row = row[:0]
			}
		}
	})
}
