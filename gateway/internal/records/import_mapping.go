package records

import (
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// A Binding gives a column its field. Without one, the column is left out.
type Binding = recordapi.Binding

// A Mapping is a person's choices for a file, which suit any with the same columns.
type Mapping struct {
	Columns []Binding

	// These are the arguments of bulk_create.
	DateOrder, MatchOn, OnMatch, Duplicates string

	// Partial keeps the good rows when others fail.
	Partial bool
}

// SameColumns disregards their order, case and punctuation.
func (m Mapping) SameColumns(other Mapping) bool {
	return slices.Equal(sortedKeys(m.Columns), sortedKeys(other.Columns))
}

func sortedKeys(columns []Binding) []string {
	keys := make([]string, len(columns))
	for i, c := range columns {
		keys[i] = csvfile.Key(c.Header)
	}
	slices.Sort(keys)
	return keys
}

// mappingByName gives each header the field that it names.
func mappingByName(headers []string, names csvfile.Names) (m Mapping) {
	for _, header := range headers {
		field, _ := names.Find(header)
		m.Columns = append(m.Columns, Binding{Header: header, Field: field})
	}
	return m
}

// adopt takes the fields of a mapping with the SameColumns. It passes over one
// that can no longer be filled, and then reports false.
func (m Mapping) adopt(from Mapping, model *Model) (whole bool) {
	left, whole := slices.Clone(from.Columns), true
	for i, c := range m.Columns {
		at := slices.IndexFunc(left, func(b Binding) bool { return csvfile.Key(b.Header) == csvfile.Key(c.Header) })
		if field := left[at].Field; field == "" || model.takes(field) {
			m.Columns[i].Field = field
		} else {
			whole = false
		}
		left = slices.Delete(left, at, at+1)
	}
	return whole
}

func (m *Model) takes(field string) bool {
	f := m.field(field)
	return f != nil && !f.ReadOnly
}

func (m *Model) headerNames() csvfile.Names {
	var fields []recordapi.Field
	for _, f := range m.Writable() {
		fields = append(fields, f.Field)
	}
	return csvfile.FieldNames(fields)
}
