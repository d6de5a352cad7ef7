package commands

import (
	"math"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/query"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

// onQueries is for the instructions.
const onQueries = `list, search: every "filter" must hold, and may be {"any_of":[{field, op, value}, …]}; a "value" is an array for in, and true (the default) or false for is_null. A "field" is one that filter lists, id, created_at, updated_at, version, or a path through refs, such as party_id.city. "names" adds the names of referenced records. "limit" is 50 by default, and "truncated" says that more follow. "text" ignores case. "total":false saves the count. "aggregate" answers "groups" in place of records, with a count by default, and never adds different currencies. "order" then names a group's field or a measure, such as sum_total_minor.`

// maxPath is above the length of any path, or measure of one.
const maxPath = 200

func (c modelTools) listSchema() *jsonSchema {
	order := objectOf(properties{"field": fieldPath("As in filter, but none that is masked."), "dir": oneOf("asc", "desc")}, "field")
	return withNames(objectOf(properties{
		"filter": arrayOf(c.filterSchema(), "Conditions that must all hold."),
		"order":  arrayOf(order, ""),
		"limit":  {Type: "integer", Minimum: new(1), Maximum: rights.MaxLimit, Description: "50 by default. The answer has truncated if more follow.", listed: listing{maximum: true}},
		"offset": {Type: "integer", Minimum: new(0), Maximum: math.MaxInt32},
	}))
}

func (c modelTools) filterSchema() *jsonSchema {
	fields := rights.FieldsWith(c.caller, c.model, recordapi.Unmasked, recordapi.Masked)
	field := fieldPath("One of " + strings.Join(rights.Names(fields), ", ") + c.pathHint() + ".")
	declared := slices.DeleteFunc(fields, func(f *model.Field) bool { return slices.Contains(c.model.System, f) })
	field.listed.description = strings.Join(rights.Names(declared), ", ")
	value := &jsonSchema{AnyOf: []*jsonSchema{{Type: "string"}, {Type: "number"}, {Type: "boolean"}, {Type: "null"}}}
	return objectOf(properties{
		"field": field,
		"op":    oneOf(query.Ops()...),
		"value": {
			AnyOf:       append(slices.Clone(value.AnyOf), &jsonSchema{Type: "array", Items: value, MaxItems: rights.MaxLimit}),
			Description: "An array for in; true (the default) or false for is_null.",
		},
		// Package rights checks the items. Spelled out again, they would make tools/list a tenth longer.
		"any_of": arrayOf(&jsonSchema{Type: "object"}, "In place of field, op and value: several {field, op, value}, of which one must hold."),
	})
}

func (c modelTools) searchSchema() *jsonSchema {
	bucket := oneOf(query.Buckets()...)
	bucket.Description = "For a date or a time. age counts the days before today: not due, 1-30, 31-60, 61-90, over 90."
	key := &jsonSchema{AnyOf: []*jsonSchema{fieldPath(""), objectOf(properties{"field": fieldPath(""), "bucket": bucket}, "field")}}
	measure := objectOf(properties{"op": oneOf(query.MeasureOps()...), "field": fieldPath("Through a ref, each referenced record counts once in a group.")}, "op")
	s := c.listSchema()
	s.Properties["order"].Description = "With aggregate, a field of group_by, or a measure such as count or sum_FIELD."
	s.Properties["text"] = &jsonSchema{Type: "string", MaxLength: new(maxText), Description: "Text to find, in any case."}
	s.Properties["total"] = &jsonSchema{Type: "boolean", Description: "false saves counting the matches."}
	s.Properties["aggregate"] = objectOf(properties{
		"group_by": {AnyOf: []*jsonSchema{arrayOf(key, ""), fieldPath("")}, Description: "Fields as in filter, but none that is masked."},
		"measures": arrayOf(measure, "A count by default. Groups are split by currency if their amounts have several."),
	})
	return s
}

// fieldPath leaves the names to package rights, as an enum can't have every path. It takes
// no "", so that the gateway leaves one out where the field is optional.
func fieldPath(description string) *jsonSchema {
	return &jsonSchema{Type: "string", MinLength: 1, MaxLength: new(maxPath), Description: description}
}

func (c modelTools) pathHint() string {
	for _, f := range c.model.Fields {
		if rights.Follows(c.caller, f) {
			return ", or a path through refs, such as " + f.Name + "." + model.CreatedAt
		}
	}
	return ""
}

func withNames(s *jsonSchema) *jsonSchema {
	s.Properties["names"] = &jsonSchema{Type: "boolean", Description: "Also give the name of the record behind each ref, as FIELD__name."}
	return s
}
