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

// maxWork bounds the values that one repair looks at, counting each as often as it
// is looked at. Past it, the arguments are refused as they were sent.
const maxWork = 150_000

// Accept returns the arguments as the tool gets them, beside an error that names
// what is still wrong with them. Arguments that are valid as they were sent stay
// as they are, and so does each valid part of others. With nullIsAbsent, it first
// takes the members that are null out of args.
func (s *Schema) Accept(args map[string]any, nullIsAbsent bool) (map[string]any, error) {
	if nullIsAbsent {
		dropNulls(args)
	}
	refusal := s.validate(args)
	if refusal == nil {
		return args, nil
	}
	r, own := repairer{nullIsAbsent: nullIsAbsent, work: new(0)}, s.WithoutClientExtras(args)
	value, changed := r.repair(s.compiled, own)
	if *r.work > maxWork {
		value, changed = own, false
	}
	if !changed && len(own) == len(args) {
		return args, refusal
	}
	args = value.(map[string]any) // only text changes its type
	return args, s.validate(args)
}

// WithoutClientExtras returns a copy of args without what a client has added for
// its own use. An argument that the schema names is the tool's.
func (s *Schema) WithoutClientExtras(args map[string]any) map[string]any {
	args = maps.Clone(args)
	for _, name := range clientExtras {
		if s.compiled.Properties[name] == nil {
			delete(args, name)
		}
	}
	return args
}

// A repairer stands at one value. It undoes two habits of models and agent
// frameworks: null or "" for an optional member, and JSON text for a value of
// another type. It modifies no value, as several branches of a schema try the same.
type repairer struct {
	nullIsAbsent bool

	// work counts towards maxWork, for the whole repair.
	work *int

	// depth counts the objects and lists around the value.
	depth int

	// applied are the schemas on the way to this one, for the same value. A $ref
	// may lead back to one of them.
	applied []*jsonschema.Schema
}

// inside returns the repairer for a member or an item.
func (r repairer) inside() repairer {
	return repairer{nullIsAbsent: r.nullIsAbsent, work: r.work, depth: r.depth + 1}
}

// valid takes the work that a check of the value is. It is false once there is too much.
func (r repairer) valid(schema *jsonschema.Schema, value any, work int) bool {
	*r.work += work
	return *r.work <= maxWork && schema.Validate(value) == nil
}

// repair returns what it could make of a value, which may still be invalid. It
// need not check an object or a list first, as the parts of a valid one are valid.
func (r repairer) repair(schema *jsonschema.Schema, value any) (_ any, changed bool) {
	if schema == nil || slices.Contains(r.applied, schema) {
		return value, false
	}
	if *r.work++; *r.work > maxWork {
		return value, false
	}
	r.applied = append(slices.Clip(r.applied), schema)
	keep := func(repaired any, differs bool) { value, changed = repaired, changed || differs }

	if text, ok := value.(string); ok {
		if r.valid(schema, text, 0) {
			return value, false
		}
		keep(r.fromText(schema, text))
	}
	switch container := value.(type) {
	case map[string]any:
		keep(r.members(schema, container))
	case []any:
		keep(r.items(schema, container))
	case string:
	default:
		return value, changed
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
	listed := (schema.Enum != nil || schema.Const != nil) && r.valid(schema, value, 1)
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
		optional := declared != nil && !slices.Contains(schema.Required, name)
		if optional && (member == nil || member == "") && !r.valid(declared, member, 1) {
			delete(repaired, name)
			changed = true
			continue
		}
		fixed, differs := r.inside().repair(memberSchema(schema, name), member)
		if !differs {
			continue
		}
		repaired[name], changed = fixed, true
		// An object of nothing but blanks is a blank too, where {} may mean something.
		before, _ := member.(map[string]any)
		if after, _ := fixed.(map[string]any); optional && len(before) > 0 && len(after) == 0 {
			delete(repaired, name)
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
	if schema.MaxItems != nil && len(list) > *schema.MaxItems {
		return list, false
	}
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

// anyOf leaves a value that a branch takes as it is. Otherwise it takes the first
// branch that a repair satisfies, and failing that the first that changes anything,
// so that a refusal names the fault that is left.
func (r repairer) anyOf(branches []*jsonschema.Schema, value any) (_ any, changed bool) {
	type attempt struct {
		branch  *jsonschema.Schema
		value   any
		changed bool
		work    int
	}
	attempts := make([]attempt, len(branches))
	for i, branch := range branches {
		before := *r.work
		repaired, differs := r.repair(branch, value)
		attempts[i] = attempt{branch, repaired, differs, *r.work - before}
	}
	first := slices.IndexFunc(attempts, func(a attempt) bool { return a.changed })
	if first < 0 || slices.ContainsFunc(attempts, func(a attempt) bool { return !a.changed && r.valid(a.branch, value, a.work) }) {
		return value, false
	}
	for _, a := range attempts {
		if a.changed && r.valid(a.branch, a.value, a.work) {
			return a.value, true
		}
	}
	return attempts[first].value, true
}
