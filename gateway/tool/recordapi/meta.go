// Package recordapi declares the JSON in which a provider of records describes
// its models and reports on a bulk create. The business provider writes it, and
// the console's Records pages read it. docs/business.md and docs/import.md
// describe each member.
package recordapi

import "encoding/json"

// A Module is one entry of the meta tool's "modules", as one caller may use it.
type Module struct {
	ID          string  `json:"id"`
	Name        string  `json:"name"`
	Version     string  `json:"version"`
	Description string  `json:"description"`
	Models      []Model `json:"models"`
}

// A Model has only the commands, fields and actions that the caller may use.
type Model struct {
	Name        string `json:"name"`
	Label       string `json:"label"`
	Description string `json:"description"`

	// Display is the field that names a record. Lines is the model of its
	// lines, and Parent a line's ref to its record.
	Display string `json:"display,omitempty"`
	Lines   string `json:"lines,omitempty"`
	Parent  string `json:"parent,omitempty"`

	CreateApproval bool     `json:"create_approval,omitempty"`
	Commands       []string `json:"commands"`
	Fields         []Field  `json:"fields"`
	Actions        []Action `json:"actions"`

	// Single says that it has exactly one record, which is never created or deleted.
	Single  bool       `json:"single,omitempty"`
	Reports []Grouping `json:"reports,omitempty"`

	// Frozen says that each record is final from the start, so update and delete always refuse.
	Frozen bool `json:"frozen,omitempty"`
}

// A Field is a column of a model.
type Field struct {
	Name        string     `json:"name"`
	Label       string     `json:"label"`
	Description string     `json:"description"`
	Kind        Kind       `json:"kind"`
	Class       string     `json:"class"`
	Visibility  Visibility `json:"sight"`
	Required    bool       `json:"required"`
	ReadOnly    bool       `json:"read_only"`
	HasDefault  bool       `json:"has_default,omitempty"`

	// Default is nil unless it is a constant, or the Locale's currency.
	Default any `json:"default,omitempty"`

	// Follows names the refs whose change gives the field its default again,
	// unless the same update sets it.
	Follows []string `json:"follows,omitempty"`

	// Sorted says that an index keeps the field in order.
	Sorted bool `json:"sorted,omitempty"`

	// Percent says that the value is in basis points, which people read as a percentage.
	Percent bool `json:"percent,omitempty"`
	// Currency is the path to the field with an amount's currency, such as
	// invoice_id.currency. If either is empty, the amount is in the Locale's.
	Currency string `json:"currency,omitempty"`
	// Provides names the member of the Locale that the field holds.
	Provides string `json:"provides,omitempty"`

	Options   []string `json:"options,omitempty"`
	To        string   `json:"to,omitempty"`
	Personal  bool     `json:"personal_data,omitempty"`
	Lookup    bool     `json:"lookup,omitempty"`
	Untrusted bool     `json:"untrusted,omitempty"`
}

// An Action may move Field from one of From to To.
type Action struct {
	Name        string   `json:"name"`
	Label       string   `json:"label"`
	Description string   `json:"description"`
	Field       string   `json:"field,omitempty"`
	From        []string `json:"from,omitempty"`
	To          string   `json:"to,omitempty"`
	Approval    bool     `json:"approval"`
	Destructive bool     `json:"destructive"`

	// Erases says that it erases the record's personal data and history.
	Erases bool `json:"erases,omitempty"`
	// Final says that it may take a number or make a record final, which no undo takes back.
	Final bool `json:"final,omitempty"`
	// Inputs are its arguments beside the id.
	Inputs []Field `json:"inputs,omitempty"`
}

// A Grouping is a report that a module declares: a named call of the model's search.
type Grouping struct {
	Name        string `json:"name"`
	Label       string `json:"label"`
	Description string `json:"description"`
	// Search has the arguments, with "aggregate" among them.
	Search json.RawMessage `json:"search"`
}

// A Locale stands beside the meta tool's "modules".
type Locale struct {
	// Currency is that of an amount that names none. TimeZone decides what day it is.
	Currency string `json:"currency"`
	TimeZone string `json:"time_zone"`
}

// ClassKeyUsed is the class of the error for an idempotency key whose call was
// carried out, and whose answer can't be repeated.
const ClassKeyUsed = "idempotency_key_used"

// Kind is the type of a field.
type Kind string

// The kinds.
const (
	Text     Kind = "text"
	Longtext Kind = "longtext"
	Number   Kind = "number"
	Decimal  Kind = "decimal"
	Money    Kind = "money"
	Bool     Kind = "bool"
	Date     Kind = "date"
	Datetime Kind = "datetime"
	Select   Kind = "select"
	Ref      Kind = "ref"
	Sequence Kind = "sequence"
)

// Visibility is how much of a field a caller gets.
type Visibility string

// A caller gets the value, a mask token in its place, or nothing.
const (
	Unmasked Visibility = "clear"
	Masked   Visibility = "masked"
	Withheld Visibility = "withheld"
)
