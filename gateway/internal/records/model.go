package records

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// A Module is what the meta tool tells one person of it. Here, in Model and in Action,
// the outer list is decoded in place of the embedded one, to give its items methods.
type Module struct {
	recordapi.Module
	Models []*Model `json:"models"`
}

// A Model has only the commands and fields that the person may use.
type Model struct {
	recordapi.Model
	Fields  []*Field `json:"fields"`
	Actions []Action `json:"actions"`
}

// A Field is a column of a model.
type Field struct {
	recordapi.Field

	// Closed marks a ref to records that the person can't read.
	Closed bool `json:"closed,omitempty"`

	// Followed marks a ref whose change gives other fields their defaults again.
	Followed bool `json:"-"`

	// companyCurrency is that of an amount that names none.
	companyCurrency string

	// holdsCurrency marks a text that is the code of a currency.
	holdsCurrency bool
}

// Path is the address of the model's list.
func (m *Model) Path() string { return "/records/" + m.Name }

// Noun is the label inside a sentence.
func (m *Model) Noun() string { return strings.ToLower(m.Label) }

// Can reports whether the person may run the command, and it can ever succeed.
func (m *Model) Can(command string) bool {
	return slices.Contains(m.Commands, command) && (!m.Frozen || command != "update" && command != deletion.Name)
}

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

// Reach is the field at a path through refs, under that path as its name, and
// labelled with the way there. It is nil unless the person may read all of the way.
func (cl *Client) Reach(m *Model, path string) *Field {
	if m == nil {
		return nil
	}
	first, rest, throughRef := strings.Cut(path, ".")
	f := m.field(first)
	if i := slices.IndexFunc(systemFields, func(f *Field) bool { return f.Name == first }); i >= 0 {
		f = systemFields[i]
	}
	if f == nil || f.Secret() {
		return nil
	}
	if !throughRef {
		return f
	}
	end := cl.Reach(cl.Model(f.To), rest)
	if end == nil {
		return nil
	}
	reached := *end
	reached.Name, reached.Label = path, f.Label+StepSeparator+end.Label
	return &reached
}

// StepSeparator stands between the steps in the label of a Reach.
const StepSeparator = " › "

// systemFields are in every record, and not among a model's Fields.
var systemFields = []*Field{
	{Field: recordapi.Field{Name: "id", Label: "Record", Kind: recordapi.Text}},
	{Field: recordapi.Field{Name: "created_at", Label: "Created", Kind: recordapi.Datetime}},
	{Field: recordapi.Field{Name: "updated_at", Label: "Last changed", Kind: recordapi.Datetime}},
	{Field: recordapi.Field{Name: "version", Label: "Version", Kind: recordapi.Number}},
}

// Secret fields can be written, and never read.
func (f *Field) Secret() bool { return f.Visibility == recordapi.Withheld }

// Numeric fields can be added up.
func (f *Field) Numeric() bool {
	return f.Kind == recordapi.Number || f.Kind == recordapi.Decimal || f.Kind == recordapi.Money
}

func (f *Field) textual() bool {
	return f.Kind == recordapi.Text || f.Kind == recordapi.Longtext || f.Kind == recordapi.Sequence
}
