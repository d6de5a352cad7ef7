package records

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// A Module is what the meta tool tells one person of it. Here and in Model, the
// outer list is decoded in place of the embedded one, to give its items methods.
type Module struct {
	recordapi.Module
	Models []*Model `json:"models"`
}

// A Model has only the commands and fields that the person may use.
type Model struct {
	recordapi.Model
	Fields []*Field `json:"fields"`
}

// A Field is a column of a model.
type Field struct {
	recordapi.Field

	// Closed marks a ref to records that the person can't read.
	Closed bool `json:"closed,omitempty"`

	// Followed marks a ref whose change gives other fields their defaults again.
	Followed bool `json:"-"`
}

// An Action is a step that a record can take.
type Action = recordapi.Action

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
func (f *Field) Secret() bool { return f.Visibility == recordapi.Withheld }

func (f *Field) numeric() bool { return f.Kind == recordapi.Number || f.Kind == recordapi.Money }

func (f *Field) textual() bool {
	return f.Kind == recordapi.Text || f.Kind == recordapi.Longtext || f.Kind == recordapi.Sequence
}
