package differential

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
)

type auditReader struct {
	cursor string

	// trials are found by intent and by query id, as a read's last row comes
	// after its answer.
	trials map[string]*trial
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

// readAudit searches each new row for planted values, and gives it to its trial.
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
			if tr := w.audit.trials[row.Intent]; tr != nil {
				w.audit.trials[row.QueryID] = tr
			}
			tr := w.audit.trials[row.QueryID]
			if tr == nil {
				tr = &trial{world: w, statement: statement{origin: "rows of no statement"}}
			}
			tr.logged = append(tr.logged, row)
			tr.forbid(w.hidden, "an audit row", string(text))
			tr.forbid(w.untrusted, "an audit row", string(text))
		}
	}
}

// finishAudit reads the last rows. A call's decision is committed after all
// that was queued before it.
func (w *world) finishAudit() {
	w.server.query(query{sql: "SELECT 1"}, "flush the audit log")
	w.readAudit()
}

// lastLogged returns the zero row if the trial has none of the type.
func (tr *trial) lastLogged(eventType string) (last auditRow) {
	tr.readAudit()
	for _, row := range tr.logged {
		if row.Type == eventType {
			last = row
		}
	}
	return last
}
