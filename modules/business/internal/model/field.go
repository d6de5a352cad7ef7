package model

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// Kind is the type of a field.
type Kind = recordapi.Kind

// The kinds. In a Record, Number and Money are int64, Decimal is a decimal.Value,
// Bool is bool, and the others are strings: a Date as 2006-01-02, and a Datetime in DatetimeLayout.
const (
	Text     = recordapi.Text
	Longtext = recordapi.Longtext
	Number   = recordapi.Number
	Decimal  = recordapi.Decimal
	Money    = recordapi.Money
	Bool     = recordapi.Bool
	Date     = recordapi.Date
	Datetime = recordapi.Datetime
	Select   = recordapi.Select
	Ref      = recordapi.Ref
	Sequence = recordapi.Sequence
)

// DatetimeLayout has a fixed width and zone, so that times sort as text.
const DatetimeLayout = "2006-01-02T15:04:05.000Z"

// Class says who may read a field.
type Class string

// The classes.
const (
	None            Class = "none"
	PublicDirectory Class = "public_directory"
	Internal        Class = "internal"
	Financial       Class = "financial"
	ConfidentialHR  Class = "confidential_hr"
	SpecialCategory Class = "special_category"
	Secret          Class = "secret"
)

// The system fields. An id is a ULID. A version counts the writes of a record
// and of its lines.
const (
	ID        = "id"
	CreatedAt = "created_at"
	UpdatedAt = "updated_at"
	Version   = "version"
)

// A Record has values by field name. A missing or nil value is empty.
type Record map[string]any

// A Field is a column of a model.
type Field struct {
	Name, Description, PlainDescription string

	Model *Model
	Kind  Kind
	Class Class

	// Module declares the field. It is not the Model's for an added field.
	Module *Module

	Required, Unique, Index     bool
	Personal, Lookup, Untrusted bool

	// Sought says that a default looks for the oldest record with a value in it.
	Sought bool

	// Group, if set, is needed to read or write the field.
	Group string

	// ReadOnly fields take no input: those that are computed, numbered, moved by
	// actions, or declared as kept by rules.
	ReadOnly bool

	Options []string // of a Select
	To      *Model   // of a Ref

	// Format spells a Sequence, as in INV-{year}-{00001}. A record takes its
	// number when it is created, unless an action's Number is this field.
	Format string
	// YearFrom, if set, is the Date whose year the number takes.
	YearFrom *Field

	// Currency leads through refs to the field with the code of a Money's currency.
	// For an action's input, it starts at the action's model.
	Currency []*Field
	Provides Setting

	// Default fills a field that a create leaves out. Computed is worked out at
	// every write of the record or its lines. Either may be nil.
	Default, Computed *Expr

	// Follows has a line's refs that Default reads, itself or through other
	// defaults. When one of them changes, Default applies again.
	Follows []*Field

	// Serial is that of its Set when the column was added. It survives a rename, and
	// no other column ever has it.
	Serial int

	// Rewrites are those of the column's values by upgrades, oldest first.
	Rewrites []Rewrite

	Line int
}

// A Rewrite is a migration that replaced one value with another. Both are as
// Field.Encode gives them. Serial is that of the Set when it ran.
type Rewrite struct {
	Serial   int
	From, To string
}

// Withheld reports whether agents never get a value of the class.
func (c Class) Withheld() bool {
	return c == Financial || c == ConfidentialHR || c == SpecialCategory || c == Secret
}

// Numeric reports whether the values are numbers.
func (f *Field) Numeric() bool { return f.Kind == Number || f.Kind == Decimal || f.Kind == Money }

// Percent reports whether the values are basis points, which people read as a percentage.
func (f *Field) Percent() bool {
	return (f.Kind == Number || f.Kind == Decimal) && strings.HasSuffix(f.Name, "_bp")
}

// Sorted reports whether an index keeps the field in order.
func (f *Field) Sorted() bool {
	return f.Unique || f.Index || f.Kind == Select || f.Lookup && f.Required
}

// Volatile reports whether the field is computed, and can come out otherwise at a
// write that changes nothing else.
func (f *Field) Volatile() bool {
	return f.Computed != nil && (f.Computed.Clock || slices.ContainsFunc(f.Computed.Reads(), func(read *Field) bool {
		return read.Name == UpdatedAt || read.Name == Version || read.Volatile()
	}))
}

// MustBeGiven reports whether a create is refused without a value for the field.
func (f *Field) MustBeGiven() bool {
	setByRule := slices.ContainsFunc(f.Model.OnCreate.Set, func(a Assignment) bool { return a.Field == f })
	return (f.Required || f == f.Model.Parent) && f.Default == nil && !setByRule
}
