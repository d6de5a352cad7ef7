package tool

import (
	"encoding/json"
	"iter"
)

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

	// Effect is the approved one, with its Evidence and without the Rows of its Tables.
	Effect *Effect
}

// A TrialStarter is the one on whose word Step.Trial is called.
type TrialStarter int

// The starters. A trial for a contained agent must not reach beyond its transaction.
const (
	ByAgent TrialStarter = iota + 1
	ByContainedAgent
	ByApprover
)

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

	// Statements has each of several. Statement then has all their texts.
	Statements []Statement `json:"statements,omitempty"`

	// Target names the outside system that the consent is bound to.
	Target string `json:"target,omitempty"`

	// RowCount is how many rows or records are affected, if that is known.
	RowCount *int64 `json:"row_count,omitempty"`

	// Sample beside Changes is an overview of them, with a row for each record that the call names.
	Sample *Table `json:"sample,omitempty"`
	// SampleSums are rows that stand below such an overview, one for each currency.
	SampleSums [][]string `json:"sample_sums,omitempty"`

	// Tables has every change, also those of cascades and triggers.
	Tables []TableChange `json:"tables,omitempty"`

	// Unchecked says that Run can't tell whether it does what is shown, in whole or
	// in part. Warning says why.
	Unchecked bool `json:"unchecked,omitempty"`

	// AwaitsTrial says that the rows are not known until an approver starts Step.Trial.
	AwaitsTrial bool `json:"awaits_trial,omitempty"`

	// OnlyReads says that the call changes nothing, and is held for what it would give the agent
	// or send out. The gateway sets it for a read of a tool with Egress.
	OnlyReads bool `json:"only_reads,omitempty"`

	// Undoable says that Run will keep an Undo. UndoNote is a sentence on why it
	// won't, or on what the undo depends on.
	Undoable bool   `json:"undoable"`
	UndoNote string `json:"undo_note,omitempty"`

	// Withheld is set by a Screen. It says what the viewer doesn't get, and who would.
	Withheld string `json:"withheld,omitempty"`

	// Basis is what a Screener needs to know of the rules that the effect was made under.
	// It is kept sealed with the plan, and shown to nobody.
	Basis []byte `json:"-"`

	// RecordIDs are those of the records whose values the effect or the call has.
	// An Erasure of one of them empties the plan.
	RecordIDs []string `json:"-"`

	// Witness identifies the data that the effect was worked out on. It is the
	// same for as long as the effect is.
	Witness string `json:"-"`

	// FormerWitness is what an earlier release gave as Witness, if that differs. A
	// retry finds a waiting plan that has either. Only a Step.Trial needs one.
	FormerWitness string `json:"-"`

	// Evidence is what else Run needs to check the effect, and to say what differs.
	// It may be large. It is kept sealed while the plan is open, and shown to nobody.
	Evidence []byte `json:"-"`
}

// A Statement is one of several that run together.
type Statement struct {
	Text   string            `json:"sql"`
	Params []json.RawMessage `json:"params,omitempty"`
}

// A TableChange is what happens to the rows of one table, or the records of one kind.
type TableChange struct {
	Table string `json:"table"`

	// Statement counts from 1, and is 0 unless the Effect has Statements.
	Statement int   `json:"statement,omitempty"`
	Cause     Cause `json:"cause"`

	Inserted int64 `json:"inserted"`
	Updated  int64 `json:"updated"`
	Deleted  int64 `json:"deleted"`

	// Key has the Columns that tell one row from another, if any do.
	Columns []string `json:"columns,omitempty"`
	Key     []string `json:"key,omitempty"`

	// NotCompared has the Columns that change by themselves.
	NotCompared []string `json:"not_compared,omitempty"`

	// Withheld is set by a Screen. It has the Columns whose values the viewer doesn't get.
	Withheld []string `json:"withheld,omitempty"`

	// Rows yields as many as are counted, and may be used more than once. If it
	// is nil, Note says why they are only counted.
	Rows iter.Seq[RowChange] `json:"-"`
	Note string              `json:"note,omitempty"`
}

// Cause is what changes a table.
type Cause string

// The causes.
const (
	CauseWrite   Cause = "write"
	CauseCascade Cause = "cascade"
	CauseTrigger Cause = "trigger"
)

// A RowChange has a whole value for each of its table's Columns, or nil for NULL.
// Before is nil for a new row, and After for a deleted one.
type RowChange struct {
	Before, After []*string

	// Changed has the positions of the columns that an update changes. Under a
	// mask, their values may read the same.
	Changed []int
}

// A Change is what happens to one record.
type Change struct {
	Verb Verb `json:"verb"`

	// Record says which, in words, such as "Invoice INV-2026-00001".
	Record string        `json:"record"`
	Fields []FieldChange `json:"fields,omitempty"`

	// Link is the path of the record's page in the console, if it has one yet.
	Link string `json:"link,omitempty"`

	// Lines are the record's, as the write leaves them or as it deletes them.
	Lines *Table `json:"lines,omitempty"`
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
