package tool

import "encoding/json"

// A Hold makes a write wait for a person. Run may also return one as its error,
// after rolling back, if only running showed that the write needs approval.
type Hold struct {
	// Rule is one of a fixed set of names.
	Rule string

	// Reason tells the agent and the approver why. It holds no data. The gateway
	// gives it a capital and a full stop, so it must not start with a name.
	Reason string
}

func (h *Hold) Error() string { return h.Reason }

// An Approval is a person's consent to the Effect of a step.
type Approval struct {
	Approver string

	// Witness is that of the approved Effect. Run must check it in the
	// transaction of its write, and return ClassConflict if it no longer holds.
	Witness string
}

// An Effect is what a write would do. Only approvers see it, so it may hold
// personal data in clear, but no secret.
type Effect struct {
	// Summary is one short line, such as "Post the invoice for Acme GmbH".
	Summary string `json:"summary"`

	// Warning is a sentence on what is easy to miss, such as rows that can't be
	// counted beforehand.
	Warning string `json:"warning,omitempty"`

	Changes []Change `json:"changes,omitempty"`

	// Statement is the text that will run, with its Params.
	Statement string            `json:"statement,omitempty"`
	Params    []json.RawMessage `json:"params,omitempty"`

	// RowCount is how many rows or records are affected, if that is known.
	RowCount *int64 `json:"row_count,omitempty"`
	Sample   *Table `json:"sample,omitempty"`

	// Witness identifies the data that the effect was worked out on. It is the
	// same for as long as the effect is.
	Witness string `json:"-"`
}

// A Change is what happens to one record.
type Change struct {
	Verb Verb `json:"verb"`

	// Record says which, in words, such as "Invoice INV-2026-00001".
	Record string        `json:"record"`
	Fields []FieldChange `json:"fields,omitempty"`
}

// Verb is the kind of a Change.
type Verb string

// The verbs.
const (
	Creates Verb = "create"
	Updates Verb = "update"
	Deletes Verb = "delete"
)

// A FieldChange gives values as people write them. Empty is no value.
type FieldChange struct {
	Name   string `json:"name"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// A Table is some of the affected rows.
type Table struct {
	Columns []string   `json:"columns"`
	Rows    [][]string `json:"rows"`
}
