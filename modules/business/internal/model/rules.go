package model

import "slices"

// An Action is a named step in a record's life. In order: the state, the Inputs and the
// Asserts are checked, the state moves, Set applies, the number is taken, the
// record is written, and the Effects run.
type Action struct {
	Name, Description, PlainDescription string
	// Module declares the action. It is not the model's for an added one.
	Module *Module

	// Field is the select that moves from one of From to To. It may be nil.
	Field *Field
	From  []string
	To    string

	// Number is the sequence that the action fills. It may be nil.
	Number *Field

	// Inputs has a field for each argument that the action takes. It is nil without
	// any, and has no table.
	Inputs *Model

	// Group may run the action. It defaults to the model's WriteGroup.
	Group string

	Approval, Destructive bool

	// Erases says that Set erases personal data, and so the record's history.
	Erases bool

	Rules
}

// InputFields is nil for an action without Inputs.
func (a *Action) InputFields() []*Field {
	if a.Inputs == nil {
		return nil
	}
	return a.Inputs.Fields
}

// Preconditions are the Asserts that read no input, and so can be tested before a call.
func (a *Action) Preconditions() []Assert {
	return slices.DeleteFunc(slices.Clone(a.Asserts), func(rule Assert) bool {
		return slices.ContainsFunc(rule.That.Reads(), func(f *Field) bool { return f.Model == a.Inputs })
	})
}

// Rules go with an action or with a create, in its transaction.
type Rules struct {
	Asserts []Assert
	Set     []Assignment
	Effects []Effect
}

// An Assert refuses a write unless That is true.
type Assert struct {
	That                  *Expr
	Message, PlainMessage string

	// Field is the one to blame. It may be nil.
	Field *Field
}

// An Assignment gives a field the value of an expression over the source record.
// The assignments of one list all see the record as it was before them.
type Assignment struct {
	Field *Field
	Value *Expr
}

// An Effect creates or updates another record. It may set ReadOnly fields, and
// passes Frozen, but not the target's Asserts or OnCreate.
type Effect struct {
	// When, if set, must be true.
	When *Expr

	// With Via, the effect updates the record that this ref points to, and does
	// nothing if it is empty. Without, it creates a Target.
	Via    *Field
	Target *Model
	Values []Assignment

	// Lines gives a created record one line for each line of the source.
	Lines []Assignment

	// EachLine runs the effect once for each line of the source. Via is then a
	// field of the line, or its id.
	EachLine bool

	// Erases is Action.Erases for Values and the target.
	Erases bool

	// Then, if set, runs on the target afterwards.
	Then *Action
	// With has inputs for Then.
	With []Assignment
}

// UpdatesLines reports whether the targets are the source's own lines.
func (e Effect) UpdatesLines() bool { return e.Via != nil && e.Via.Name == ID }

// An Env is what an expression can read.
type Env struct {
	Record Record

	// Lines are the record's. Line is the one in hand, in Effect.Lines and with
	// Effect.EachLine.
	Lines []Record
	Line  Record

	// Ref loads the record that a ref field points to. It is called only for
	// refs that the expression follows, and never with an empty id.
	Ref func(f *Field, id string) (Record, error)

	// Single loads the record of a Single model. First gives the id of the oldest record
	// that has a value in a field, or nil.
	Single func(*Model) (Record, error)
	First  func(f *Field, v any) (any, error)

	// Input has those of an action.
	Input Record

	// Now is in DatetimeLayout.
	Now string
}

// Currency is the code of the currency that a money field has in the Record.
func (e Env) Currency(f *Field) (string, error) {
	code, err := f.CurrencyIn(e.Record, e.Ref)
	if code != "" || err != nil {
		return code, err
	}
	locale, err := f.Model.Set.Locale(e.Single)
	return locale.Currency, err
}
