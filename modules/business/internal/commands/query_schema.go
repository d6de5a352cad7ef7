package commands

import (
	"math"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

// onQueries is for the instructions.
const onQueries = `list, search: every "filter" must hold; its "value" is an array for in, and true (the default) or false for is_null. "limit" is 50 by default. "text" ignores case. "total":false saves the count. "aggregate" answers "groups" in place of records, with a count by default.`

func (c modelTools) listSchema() *jsonSchema {
	value := &jsonSchema{AnyOf: []*jsonSchema{{Type: "string"}, {Type: "integer"}, {Type: "boolean"}, {Type: "null"}}}
	filter := objectOf(properties{
		"field": oneOf(rights.Names(rights.FieldsWith(c.caller, c.model, recordapi.Unmasked, recordapi.Masked))...),
		"op":    oneOf("eq", "ne", "contains", "starts_with", "in", "gt", "gte", "lt", "lte", "is_null"),
		"value": {
			AnyOf:       append(slices.Clone(value.AnyOf), &jsonSchema{Type: "array", Items: value, MaxItems: rights.MaxLimit}),
			Description: "An array for in; true (the default) or false for is_null.",
		},
	}, "field", "op")
	return objectOf(properties{
		"filter": arrayOf(filter, "Conditions that must all hold."),
		"order":  arrayOf(objectOf(properties{"field": c.unmaskedFieldName(), "dir": oneOf("asc", "desc")}, "field"), ""),
		"limit":  {Type: "integer", Minimum: new(1), Maximum: rights.MaxLimit, Description: "50 by default.", listed: listing{maximum: true}},
		"offset": {Type: "integer", Minimum: new(0), Maximum: math.MaxInt32},
	})
}

func (c modelTools) searchSchema() *jsonSchema {
	s := c.listSchema()
	s.Properties["text"] = &jsonSchema{Type: "string", MaxLength: new(maxText), Description: "Text to find, in any case."}
	s.Properties["total"] = &jsonSchema{Type: "boolean", Description: "false saves counting the matches."}
	s.Properties["aggregate"] = objectOf(properties{
		"group_by": {AnyOf: []*jsonSchema{arrayOf(c.unmaskedFieldName(), ""), c.unmaskedFieldName()}},
		"measures": arrayOf(objectOf(properties{"op": oneOf("count", "sum", "avg", "min", "max"), "field": c.unmaskedFieldName()}, "op"), "A count by default."),
	})
	return s
}

func (c modelTools) unmaskedFieldName() *jsonSchema {
	return oneOf(rights.Names(rights.FieldsWith(c.caller, c.model, recordapi.Unmasked))...)
}
