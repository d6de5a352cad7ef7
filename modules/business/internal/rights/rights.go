// Package rights says what one caller may do with a field: read it in clear,
// get a token for it, match against it, or write it. It turns a call's
// arguments into the inputs and queries of package record by those rules.
package rights

import (
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// CanRead reports whether the caller may read records of the model.
func CanRead(c tool.Caller, m *model.Model) bool { return c.Holds(m.ReadGroup, m.WriteGroup) }

// VisibilityOf says how the caller gets the field.
func VisibilityOf(c tool.Caller, f *model.Field) recordapi.Visibility {
	switch {
	case f.Name == model.ID:
		return recordapi.Unmasked
	case !CanRead(c, f.Model), !inGroup(c, f), f.Class == model.Secret, c.IsAgent() && f.Class.Withheld():
		return recordapi.Withheld
	case f.Personal && c.Masked():
		return recordapi.Masked
	default:
		return recordapi.Unmasked
	}
}

// ReadableByAll reports whether every reader of the model gets the field in clear.
func ReadableByAll(f *model.Field) bool { return !f.Personal && !f.Class.Withheld() && !Restricted(f) }

// Restricted reports whether even some people may not read the field.
func Restricted(f *model.Field) bool { return f.Class == model.Secret || f.Group != "" }

func inGroup(c tool.Caller, f *model.Field) bool { return f.Group == "" || c.Holds(f.Group) }

// Fields lists a model's fields as answers do: the id, the declared ones, and
// the other system fields.
func Fields(m *model.Model) []*model.Field {
	id := m.Field(model.ID)
	rest := slices.DeleteFunc(slices.Clone(m.System), func(f *model.Field) bool { return f == id })
	return slices.Concat([]*model.Field{id}, m.Fields, rest)
}

// FieldsWith lists the fields that the caller gets in one of these ways.
func FieldsWith(c tool.Caller, m *model.Model, ways ...recordapi.Visibility) []*model.Field {
	return slices.DeleteFunc(Fields(m), func(f *model.Field) bool { return !slices.Contains(ways, VisibilityOf(c, f)) })
}

// Writable lists the fields that the caller may give a value.
func Writable(c tool.Caller, m *model.Model) []*model.Field {
	return slices.DeleteFunc(slices.Clone(m.Fields), func(f *model.Field) bool {
		return f.ReadOnly || !inGroup(c, f) || !c.Holds(m.WriteGroup)
	})
}

// WritesLines reports whether the caller may write a record's lines with it.
func WritesLines(c tool.Caller, m *model.Model) bool {
	return m.Lines != nil && c.Holds(m.Lines.WriteGroup)
}

// MayCompare reports whether the caller may match a clear value against the
// field, without learning what is masked or withheld.
func MayCompare(c tool.Caller, f *model.Field) bool {
	visibility := VisibilityOf(c, f)
	return visibility == recordapi.Unmasked || visibility == recordapi.Masked && f.Lookup
}

// Names lists the names of fields.
func Names(fields []*model.Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}
