package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/policy"
)

// rulesOf identifies the masks that a write's result was made under: they are in its text.
func rulesOf(v policy.Verdict) string {
	if !v.Writes {
		return ""
	}
	sum := sha256.Sum256([]byte(v.SQL))
	return hex.EncodeToString(sum[:])
}

// recallQuery gives the rows of an approved write only if the same statement would
// be allowed today, and show no less. A label that is new counts too.
func recallQuery(ctx context.Context, db *database, call tool.Call, kept tool.Result) (tool.Result, error) {
	var body struct {
		Allowed   bool              `json:"allowed"`
		Columns   json.RawMessage   `json:"columns"`
		Rows      []json.RawMessage `json:"rows"`
		RowCount  int64             `json:"rowCount"`
		Truncated bool              `json:"truncated"`
		Note      string            `json:"note"`
		AuditID   string            `json:"auditId"`
	}
	if err := json.Unmarshal(kept.JSON, &body); err != nil {
		return tool.Result{}, fmt.Errorf("read the result of a plan: %w", err)
	} else if len(body.Rows) == 0 {
		return kept, nil
	}
	why := "the policy has changed since. Read them with a SELECT."
	if db != nil {
		decisions, err := db.decide(ctx, false, policy.Request{SQL: call.Text("sql"), MayWrite: true})
		if v := decisions[0].Verdict; err != nil {
			why = "the database's catalog could not be read to check them. Ask again shortly."
		} else if v.Allowed && (!v.Masked || rulesOf(v) == kept.Rules) {
			kept.Untrusted = v.Untrusted
			return kept, nil
		}
	}
	body.Rows, body.Truncated, body.Note = body.Rows[:0], true, "The statement ran. The rows that it returned are withheld, as "+why
	return answer(body, 0)
}
