package postgres

import (
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgjson"
	"github.com/gatehouse/gatehouse/policy"
)

func (q *queryCall) answer(result pgexec.Result, changed changedRows, scope tool.Scope) []byte {
	count := changed.own
	if q.verdict.Count == policy.CountNone {
		// A read, a lock and a plan only return rows. CREATE TABLE AS only stores them.
		count = max(count, result.Returned)
	}
	b := make([]byte, 0, len(result.Columns)+len(result.Rows)+128)
	b = append(append(b, `{"allowed":true,"columns":`...), result.Columns...)
	b = append(append(b, `,"rows":`...), result.Rows...)
	b = strconv.AppendInt(append(b, `,"rowCount":`...), count, 10)
	b = strconv.AppendBool(append(b, `,"truncated":`...), result.Truncated)
	if notes := q.notes(result, changed); len(notes) > 0 {
		b = pgjson.AppendString(append(b, `,"note":`...), []byte(strings.Join(notes, " ")))
	}
	return append(pgjson.AppendString(append(b, `,"auditId":`...), []byte(scope.AuditID)), '}')
}

func (q *queryCall) notes(result pgexec.Result, changed changedRows) (notes []string) {
	if result.Truncated {
		notes = append(notes, truncationNote(result, q.db.policy.Limits()))
	}
	if column := q.verdict.ComparesMasked; column != "" {
		notes = append(notes, "A filter, join, order or grouping saw the masked values of `"+column+"`, not the real ones. "+
			"Unless it only matched a hash or a pseudonym with another, don't take the result as a fact about the real data.")
	}
	if changed.uncounted {
		notes = append(notes, "rowCount may be too low: Postgres keeps no count of these rows. A write without WITH or EXPLAIN is always counted.")
	}
	return notes
}

func truncationNote(result pgexec.Result, limits policy.Limits) string {
	if result.Returned == int64(limits.MaxRows) {
		return "Only the first " + strconv.Itoa(limits.MaxRows) + " rows are shown (limits.max_rows). To see others, filter, aggregate or page in a SELECT."
	}
	return "The next row would pass " + strconv.Itoa(limits.MaxBytes) + " bytes (limits.max_bytes). " +
		"Select fewer rows or columns, or part of a long value, as in left(body, 1000)."
}
