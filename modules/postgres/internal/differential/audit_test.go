package differential

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
)

type auditReader struct {
	cursor string

	// comparisons are found by intent and by query id, as a read's last row comes
	// after its answer.
	comparisons map[string]*comparison
}

type auditRow struct {
	ID      string
	QueryID string `json:"query_id"`
	Intent  string `json:"agent_intent"`
	Type    string `json:"event_type"`
	Payload struct {
		Decision     string
		Rule         string `json:"policy_rule"`
		RowsAffected int    `json:"rows_affected"`
	}
}

// readAudit searches each new row for planted values, and gives it to its comparison.
func (w *world) readAudit() {
	for {
		response := w.server.send(httptest.NewRequest(http.MethodGet, "/audit/since/"+w.audit.cursor, nil), indexerToken)
		if response.Code != http.StatusOK {
			w.t.Fatalf("read the audit log: %s", response.Body)
		}
		var page struct{ Rows []json.RawMessage }
		must(w.t, json.Unmarshal(response.Body.Bytes(), &page))
		if len(page.Rows) == 0 {
			return
		}
		for _, text := range page.Rows {
			var row auditRow
			must(w.t, json.Unmarshal(text, &row))
			w.audit.cursor = row.ID
			if cp := w.audit.comparisons[row.Intent]; cp != nil {
				w.audit.comparisons[row.QueryID] = cp
			}
			cp := w.audit.comparisons[row.QueryID]
			if cp == nil {
				cp = &comparison{world: w, statement: statement{origin: "rows of no statement"}}
			}
			cp.logged = append(cp.logged, row)
			cp.forbid(w.hidden, "an audit row", string(text))
			cp.forbid(w.untrusted, "an audit row", string(text))
		}
	}
}

// finishAudit reads the last rows. A call's decision is committed after all
// that was queued before it.
func (w *world) finishAudit() {
	w.server.query(query{sql: "SELECT 1"}, "flush the audit log")
	w.readAudit()
}

// lastLogged returns the zero row if the comparison has none of the type.
func (cp *comparison) lastLogged(eventType string) (last auditRow) {
	cp.readAudit()
	for _, row := range cp.logged {
		if row.Type == eventType {
			last = row
		}
	}
	return last
}
