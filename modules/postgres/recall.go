package postgres

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/policy"
)

// rulesOf identifies the masks that a statement's result was made under: they are in its text.
func rulesOf(v policy.Verdict) string {
	sum := sha256.Sum256([]byte(v.SQL))
	return hex.EncodeToString(sum[:])
}

// A keptResult is that of one statement.
type keptResult struct {
	Columns   json.RawMessage   `json:"columns"`
	Rows      []json.RawMessage `json:"rows"`
	RowCount  int64             `json:"rowCount"`
	Truncated bool              `json:"truncated"`
	Note      string            `json:"note,omitempty"`
}

func recallQuery(ctx context.Context, db *database, call tool.Call, kept tool.Result) (tool.Result, error) {
	var body struct {
		Allowed bool `json:"allowed"`
		keptResult
		AuditID string `json:"auditId"`
	}
	if err := json.Unmarshal(kept.JSON, &body); err != nil {
		return tool.Result{}, fmt.Errorf("read the result of a plan: %w", err)
	}
	return recall(ctx, db, kept, &body, []sent{sentIn(call.Args)}, []*keptResult{&body.keptResult})
}

func recallWrite(ctx context.Context, db *database, call tool.Call, kept tool.Result) (tool.Result, error) {
	var body struct {
		Allowed  bool          `json:"allowed"`
		Results  []*keptResult `json:"results"`
		RowCount int64         `json:"rowCount"`
		AuditID  string        `json:"auditId"`
	}
	if err := json.Unmarshal(kept.JSON, &body); err != nil {
		return tool.Result{}, fmt.Errorf("read the result of a plan: %w", err)
	}
	return recall(ctx, db, kept, &body, listIn(call), body.Results)
}

// recall gives the rows of an approved statement only if it would be allowed today, and show
// no less. A label that is new counts too. results are those in body.
func recall(ctx context.Context, db *database, kept tool.Result, body any, list []sent, results []*keptResult) (tool.Result, error) {
	rules, withheld := strings.Fields(kept.Rules), false
	for i, result := range results {
		if len(result.Rows) == 0 {
			continue
		}
		why := "the policy has changed since. Read them with a SELECT."
		if db != nil {
			decisions, err := db.decide(ctx, false, policy.Request{SQL: list[i].sql, MayWrite: true})
			if v := decisions[0].Verdict; err != nil {
				why = "the database's catalog could not be read to check them. Ask again shortly."
			} else if v.Allowed && (!v.Masked || i < len(rules) && rulesOf(v) == rules[i]) {
				kept.Untrusted = cmp.Or(v.Untrusted, kept.Untrusted)
				continue
			}
		}
		result.Rows, result.Truncated, result.Note = result.Rows[:0], true, "The statement ran. The rows that it returned are withheld, as "+why
		withheld = true
	}
	if !withheld {
		return kept, nil
	}
	recalled, err := answer(body, 0)
	recalled.Untrusted = kept.Untrusted
	return recalled, err
}
