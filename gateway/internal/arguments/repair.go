package arguments

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// clientExtras are what clients add to every call for their own use: n8n the
// first, and Gemini CLI the second.
var clientExtras = []string{"toolCallId", "wait_for_previous"}

// Accept returns the arguments as the tool gets them, beside an error that names
// what is still wrong with them. Arguments that are valid as they were sent stay
// as they are, and so does each valid part of others. With nullIsAbsent, it first
// takes the members that are null out of args.
func (s *Schema) Accept(args map[string]any, nullIsAbsent bool) (map[string]any, error) {
	if nullIsAbsent {
		dropNulls(args)
	}
	if valid(s.compiled, args) {
		return args, nil
	}
	value, _ := repairer{nullIsAbsent: nullIsAbsent}.repair(s.compiled, args)
	args = value.(map[string]any) // only text changes its type
	if !valid(s.compiled, args) {
		args = maps.Clone(args)
		maps.DeleteFunc(args, func(name string, _ any) bool {
			return slices.Contains(clientExtras, name) && s.compiled.Properties[name] == nil
		})
	}
	return args, s.validate(args)
}

func valid(schema *jsonschema.Schema, value any) bool { return schema.Validate(value) == nil }

// A repairer stands at one value. It undoes two habits of models and agent
// frameworks: null or "" for an optional member, and JSON text for a value of
// another type. It modifies no value, as several branches of a schema try the same.
type repairer struct {
	nullIsAbsent bool

	// depth counts the objects and lists around the value.
	depth int

	// applied are the schemas on the way to this one, for the same value. A $ref
	// may lead back to one of them.
	applied []*jsonschema.Schema
}

// inside returns the repairer for a member or an item.
func (r repairer) inside() repairer {
	return repairer{nullIsAbsent: r.nullIsAbsent, depth: r.depth + 1}
}

// repair returns what it could make of a value, which may still be invalid.
func (r repairer) repair(schema *jsonschema.Schema, value any) (_ any, changed bool) {
	if schema == nil || slices.Contains(r.applied, schema) || valid(schema, value) {
		return value, false
	}
	r.applied = append(slices.Clip(r.applied), schema)
	keep := func(repaired any, differs bool) { value, changed = repaired, changed || differs }

	if text, ok := value.(string); ok {
		keep(r.fromText(schema, text))
	}
	switch container := value.(type) {
	case map[string]any:
		keep(r.members(schema, container))
	case []any:
		keep(r.items(schema, container))
	}
	keep(r.repair(schema.Ref, value))
	for _, part := range schema.AllOf {
		keep(r.repair(part, value))
	}
	keep(r.anyOf(schema.AnyOf, value))
	keep(r.anyOf(schema.OneOf, value))
	return value, changed
}

// fromText reads text as JSON, if the schema asks for the type that this gives.
func (r repairer) fromText(schema *jsonschema.Schema, text string) (_ any, changed bool) {
	value, err := decode([]byte(text), maxDepth-r.depth)
	if err != nil {
		return text, false
	}
	if r.nullIsAbsent {
		dropNulls(value)
	}
	var names []string
	switch value.(type) {
	case json.Number:
		names = []string{"number", "integer"}
	case bool:
		names = []string{"boolean"}
	case []any:
		names = []string{"array"}
	case map[string]any:
		names = []string{"object"}
	default:
		return text, false // "null" must not come to erase a field
	}
	named := schema.Types != nil && slices.ContainsFunc(schema.Types.ToStrings(), func(name string) bool { return slices.Contains(names, name) })
	listed := (schema.Enum != nil || schema.Const != nil) && valid(schema, value)
	if named || listed {
		return value, true
	}
	return text, false
}

// members leaves out only those that the schema names. A key of a free-form
// map, such as a filter, was chosen by the caller and is no optional argument.
func (r repairer) members(schema *jsonschema.Schema, object map[string]any) (_ any, changed bool) {
	repaired := maps.Clone(object)
	for name, member := range object {
		declared := schema.Properties[name]
		if (member == nil || member == "") && declared != nil && !slices.Contains(schema.Required, name) && !valid(declared, member) {
			delete(repaired, name)
			changed = true
		} else if member, differs := r.inside().repair(memberSchema(schema, name), member); differs {
			repaired[name], changed = member, true
		}
	}
	return repaired, changed
}

func memberSchema(object *jsonschema.Schema, name string) *jsonschema.Schema {
	if declared := object.Properties[name]; declared != nil {
		return declared
	}
	for pattern, schema := range object.PatternProperties {
		if pattern.MatchString(name) {
			return schema
		}
	}
	other, _ := object.AdditionalProperties.(*jsonschema.Schema)
	return other
}

func (r repairer) items(schema *jsonschema.Schema, list []any) (_ any, changed bool) {
	repaired := slices.Clone(list)
	for i, item := range list {
		if item, differs := r.inside().repair(itemSchema(schema, i), item); differs {
			repaired[i], changed = item, true
		}
	}
	return repaired, changed
}

// itemSchema knows the keywords of 2020-12, and those of the drafts before it.
func itemSchema(list *jsonschema.Schema, i int) *jsonschema.Schema {
	first, rest := list.PrefixItems, list.Items2020
	switch items := list.Items.(type) {
	case *jsonschema.Schema:
		rest = items
	case []*jsonschema.Schema:
		first = items
		rest, _ = list.AdditionalItems.(*jsonschema.Schema)
	}
	if i < len(first) {
		return first[i]
	}
	return rest
}

// anyOf takes the first branch that a repair satisfies. Failing that, it takes
// the first that changes anything, so that a refusal names the fault that is left.
func (r repairer) anyOf(branches []*jsonschema.Schema, value any) (_ any, changed bool) {
	if slices.ContainsFunc(branches, func(branch *jsonschema.Schema) bool { return valid(branch, value) }) {
		return value, false
	}
	nearest := value
	for _, branch := range branches {
		repaired, differs := r.repair(branch, value)
		if differs && valid(branch, repaired) {
			return repaired, true
		}
		if differs && !changed {
			nearest, changed = repaired, true
		}
	}
	return nearest, changed
}
