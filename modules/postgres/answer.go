package postgres

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgjson"
	"github.com/gatehouse/gatehouse/policy"
)

// allowed starts the answer to a call that ran.
const allowed = `{"allowed":true,`

// result is the answer to a change set. That to a query is its one result itself.
func (s *changeSet) result(x *execution, auditID string) (result tool.Result) {
	b, rules := []byte(allowed), make([]string, len(s.statements))
	if s.listed {
		b = append(b, `"results":[{`...)
	}
	for i := range s.statements {
		if i > 0 {
			b = append(b, "},{"...)
		}
		b, result.Personal = s.db.appendResult(b, result.Personal, &s.statements[i], x.results[i], x.changed[i])
		rules[i] = s.db.rulesOf(s.caller, s.statements[i])
		result.RowsReturned, result.RowsAffected = result.RowsReturned+x.results[i].Returned, result.RowsAffected+x.changed[i].own
	}
	if s.listed {
		b = strconv.AppendInt(append(b, `}],"rowCount":`...), result.RowsAffected, 10)
	}
	result.JSON, result.Rules = appendAuditID(b, auditID), strings.Join(rules, " ")
	return result
}

// appendResult adds the members for one statement to an open object, and the spans of its tokens.
func (db *database) appendResult(b []byte, spans []tool.Span, st *statement, result pgexec.Result, changed changedRows) ([]byte, []tool.Span) {
	count := changed.own
	if st.Count == policy.CountNone {
		// A read, a lock and a plan only return rows. CREATE TABLE AS only stores them.
		count = max(count, result.Returned)
	}
	b = slices.Grow(b, len(result.Columns)+len(result.Rows)+128)
	b = append(append(b, `"columns":`...), result.Columns...)
	if b = append(b, `,"rows":`...); result.Hidden != nil {
		spans = st.appendSpans(spans, result.Hidden, len(b))
	}
	b = append(b, result.Rows...)
	b = strconv.AppendInt(append(b, `,"rowCount":`...), count, 10)
	b = strconv.AppendBool(append(b, `,"truncated":`...), result.Truncated)
	if notes := db.notes(st, result, changed); len(notes) > 0 {
		b = pgjson.AppendString(append(b, `,"note":`...), []byte(strings.Join(notes, " ")))
	}
	return b, spans
}

func appendAuditID(b []byte, id string) []byte {
	return append(pgjson.AppendString(append(b, `,"auditId":`...), []byte(id)), '}')
}

func (db *database) notes(v *statement, result pgexec.Result, changed changedRows) (notes []string) {
	// The advice is for one who wrote the statement, and may look around the database.
	add := func(fact, advice string) {
		if notes = append(notes, fact); !v.saved {
			notes = append(notes, advice)
		}
	}
	if result.Truncated {
		if add(truncationNote(result, db.policy.Limits())); v.saved {
			notes = append(notes, "Tell the user that the result is not complete.")
		}
	}
	if column := v.ComparesMasked; column != "" {
		notes = append(notes, "A filter, join, order or grouping saw the masked values of `"+column+"`, not the real ones. "+
			"Unless it only matched a hash or a pseudonym with another, don't take the result as a fact about the real data.")
	}
	if v.unusedToken != "" {
		add(v.unusedToken+" was taken as text.", whereTokensWork+".")
	}
	if v.Tokens != nil && v.Tokens.Hashed != "" {
		add("`"+v.Tokens.Hashed+"` has hashes in place of tokens, as the statement also uses it in a way that only a hash allows, such as in a whole row.",
			"To get the tokens, select the column by itself, WHERE it is IN these hashes or by its row's key.")
	}
	if len(v.Withheld) > 0 {
		add("Withheld by the policy, and so NULL here whatever the real value: `"+strings.Join(v.Withheld, "`, `")+"`.", "describe_table says why.")
	}
	if v.Unanalyzed {
		notes = append(notes, "The statement was only planned: ANALYZE would count the rows that a row filter hides.")
	}
	if changed.uncounted {
		add("rowCount may be too low: Postgres keeps no count of these rows.", "A write without WITH or EXPLAIN is always counted.")
	}
	return notes
}

func truncationNote(result pgexec.Result, limits policy.Limits) (fact, advice string) {
	if result.Returned == int64(limits.MaxRows) {
		return "Only the first " + strconv.Itoa(limits.MaxRows) + " rows are shown (limits.max_rows).", "To see others, filter, aggregate or page in a SELECT."
	}
	return "The next row would pass " + strconv.Itoa(limits.MaxBytes) + " bytes (limits.max_bytes).",
		"Select fewer rows or columns, or part of a long value, as in left(body, 1000)."
}
