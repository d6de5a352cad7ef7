package show

import (
	"encoding/json"
	"fmt"
)

// An Answer is that to an approved call of query, which is its one Result, or of write.
type Answer struct {
	Allowed bool      `json:"allowed"`
	Results []*Result `json:"results,omitempty"`
	Result
	AuditID string `json:"auditId"`
}

// A Result is that of one statement.
type Result struct {
	Columns   json.RawMessage   `json:"columns,omitzero"`
	Rows      []json.RawMessage `json:"rows,omitzero"`
	RowCount  int64             `json:"rowCount"`
	Truncated *bool             `json:"truncated,omitzero"`
	Note      string            `json:"note,omitempty"`
}

// DecodeAnswer reads one that was kept.
func DecodeAnswer(kept []byte) (*Answer, error) {
	a := new(Answer)
	if err := json.Unmarshal(kept, a); err != nil {
		return nil, fmt.Errorf("read the result of a plan: %w", err)
	}
	return a, nil
}

// Each has the result of each statement.
func (a *Answer) Each() []*Result {
	if a.Results != nil {
		return a.Results
	}
	return []*Result{&a.Result}
}

// Encode gives the JSON back.
func (a *Answer) Encode() json.RawMessage {
	encoded, _ := json.Marshal(a) // it was decoded from JSON
	return encoded
}

// Withhold drops the rows. why ends a sentence.
func (r *Result) Withhold(why string) {
	r.Rows, r.Truncated, r.Note = r.Rows[:0], new(true), "The statement ran. The rows that it returned are withheld, as "+why
}
