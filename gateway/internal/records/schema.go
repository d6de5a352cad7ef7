package records

import (
	"slices"
	"strings"
)

// A Module is what the meta tool tells one person of it.
type Module struct {
	Name, Description string
	Models            []*Model
}

// A Model has only the commands and fields that the person may use.
type Model struct {
	Name, Label, Description string

	// Display is the field that names a record. Lines is the model of its
	// lines, and Parent a line's ref to its record.
	Display, Lines, Parent string

	Final    bool `json:"create_approval"`
	Commands []string
	Fields   []*Field
	Actions  []Action
}

// A Field is a column of a model. An index keeps a Sorted one in order.
type Field struct {
	Name, Label, Description string
	Kind                     Kind
	Sight, To                string
	Options                  []string
	Required, Sorted         bool
	ReadOnly                 bool `json:"read_only"`
	HasDefault               bool `json:"has_default"`

	// Default is nil unless it is a constant.
	Default any
}

// Kind is the type of a field.
type Kind string

const (
	text     Kind = "text"
	longtext Kind = "longtext"
	number   Kind = "number"
	money    Kind = "money"
	boolean  Kind = "bool"
	date     Kind = "date"
	datetime Kind = "datetime"
	choice   Kind = "select"
	ref      Kind = "ref"
	sequence Kind = "sequence"
)

// An Action may move Field from one of From to To.
type Action struct {
	Name, Label, Description, Field, To string
	From                                []string
	Approval, Destructive               bool
}

// Path is the address of the model's list.
func (m *Model) Path() string { return "/records/" + m.Name }

// Noun is the label inside a sentence.
func (m *Model) Noun() string { return strings.ToLower(m.Label) }

// Can reports whether the person may run the command.
func (m *Model) Can(command string) bool { return slices.Contains(m.Commands, command) }

// Writable lists the fields that take input.
func (m *Model) Writable() []*Field { return m.where(func(f *Field) bool { return !f.ReadOnly }) }

func (m *Model) readable() []*Field { return m.where(func(f *Field) bool { return !f.Secret() }) }

func (m *Model) where(holds func(*Field) bool) []*Field {
	return slices.DeleteFunc(slices.Clone(m.Fields), func(f *Field) bool { return !holds(f) })
}

func (m *Model) field(name string) *Field {
	if i := slices.IndexFunc(m.Fields, func(f *Field) bool { return f.Name == name }); i >= 0 {
		return m.Fields[i]
	}
	return nil
}

// named reports whether a record can be found by the start of its name.
func (m *Model) named() bool {
	f := m.field(m.Display)
	return f != nil && f.textual()
}

// Irreversible is true unless the action is a plain move that another can follow.
func (m *Model) Irreversible(a Action) bool {
	return a.Approval || a.Destructive || a.Field == "" ||
		!slices.ContainsFunc(m.Actions, func(next Action) bool { return next.Field == a.Field && slices.Contains(next.From, a.To) })
}

// Secret fields can be written, and never read.
func (f *Field) Secret() bool { return f.Sight == "withheld" }

func (f *Field) numeric() bool { return f.Kind == number || f.Kind == money }

func (f *Field) textual() bool { return f.Kind == text || f.Kind == longtext || f.Kind == sequence }

// Hint is the description, less what it tells agents about minor units, in
// which no person types.
func (f *Field) Hint() string {
	if f.Kind != money {
		return f.Description
	}
	return strings.TrimLeft(minorUnits.ReplaceAllString(f.Description, ""), ". ")
}
