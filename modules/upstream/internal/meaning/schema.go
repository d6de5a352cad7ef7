package meaning

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const defaultDialect = "https://json-schema.org/draft/2020-12/schema"

// OfSchema takes a whole JSON Schema.
func OfSchema(root any) string {
	var doc document
	doc.survey(root)
	return doc.ofSchema(root)
}

// A document has what, anywhere in a schema, gives meaning to a mere spelling elsewhere in it.
type document struct {
	// byPosition says that a reference leads into a list, whose order then counts.
	byPosition bool

	// unevaluated says that it matters which members and items a schema looks at, even to accept them all.
	unevaluated bool

	// lacksConst says that the dialect has no such keyword.
	lacksConst bool
}

var listPosition = regexp.MustCompile(`/[0-9]+(/|$)`)

// survey may take a name or a value for a keyword, which only makes more things count.
func (doc *document) survey(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			doc.survey(item)
		}
	case map[string]any:
		for name, value := range node {
			switch text, _ := value.(string); name {
			case "$ref", "$dynamicRef", "$recursiveRef":
				_, fragment, _ := strings.Cut(text, "#")
				pointer, err := url.PathUnescape(fragment)
				doc.byPosition = doc.byPosition || err != nil || listPosition.MatchString(pointer)
			case "unevaluatedProperties", "unevaluatedItems":
				doc.unevaluated = true
			case "$schema":
				doc.lacksConst = doc.lacksConst || strings.Contains(text, "draft-04")
			}
			doc.survey(value)
		}
	}
}

// ofSchema puts a digest in place of each schema within, so that the work stays in step with the size.
func (doc document) ofSchema(node any) string {
	switch node {
	case true:
		node = map[string]any{}
	case false:
		node = map[string]any{"not": true}
	}
	schema, ok := node.(map[string]any)
	if !ok || schema == nil {
		return ofData(node)
	}
	meant := make(map[string]string, len(schema))
	for keyword, value := range schema {
		if keyword, value = doc.synonym(schema, keyword, value); !doc.isDefault(keyword, value) {
			meant[keyword] = doc.ofKeyword(keyword, value)
		}
	}
	return Digest("schema", meant)
}

// synonym gives one keyword for what two can say, unless the schema has both.
func (doc document) synonym(schema map[string]any, keyword string, value any) (string, any) {
	_, hasEnum := schema["enum"]
	_, hasType := schema["type"]
	switch {
	case keyword == "const" && !hasEnum && !doc.lacksConst:
		return "enum", []any{value}
	case keyword == "anyOf" && !hasType && !doc.byPosition:
		if types := bareTypes(value); types != nil {
			return "type", types
		}
	}
	return keyword, value
}

// bareTypes is nil unless each branch names a type and nothing else.
func bareTypes(branches any) (types []any) {
	list, _ := branches.([]any)
	for _, item := range list {
		branch, _ := item.(map[string]any)
		name, named := branch["type"].(string)
		if !named || len(branch) > 1 {
			return nil
		}
		types = append(types, name)
	}
	return types
}

// isDefault reports whether a schema says the same without the keyword.
func (doc document) isDefault(keyword string, value any) bool {
	list, isList := value.([]any)
	object, isObject := value.(map[string]any)
	number, _ := value.(json.Number)
	switch keyword {
	case "required", "examples":
		return isList && len(list) == 0
	case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependentRequired", "dependencies":
		return isObject && len(object) == 0
	case "additionalProperties", "items", "additionalItems", "propertyNames":
		return !doc.unevaluated && (value == true || isObject && len(object) == 0)
	case "minLength", "minItems", "minProperties":
		return number != "" && plainNumber(number) == "0"
	case "minContains":
		return number != "" && plainNumber(number) == plainNumber("1")
	case "uniqueItems", "deprecated", "readOnly", "writeOnly":
		return value == false
	case "title", "description":
		return value == ""
	case "$schema":
		return value == defaultDialect || value == defaultDialect+"#"
	}
	return false
}

func (doc document) ofKeyword(keyword string, value any) string {
	switch keyword {
	case "type":
		return ofTypes(value)
	case "required":
		return ofNames(value)
	case "enum":
		return ofList(value, ofData, doc.asSet)
	case "anyOf", "allOf":
		return ofList(value, doc.ofSchema, doc.asSet)
	case "oneOf": // a branch that is there twice can never be the only one to match
		return ofList(value, doc.ofSchema, doc.sorted)
	case "prefixItems", "items":
		if _, isList := value.([]any); isList {
			return ofList(value, doc.ofSchema, slices.Clip)
		}
		return doc.ofSchema(value)
	case "additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems", "propertyNames",
		"contains", "contentSchema", "not", "if", "then", "else":
		return doc.ofSchema(value)
	case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas":
		return ofMembers(value, doc.ofSchema)
	case "dependentRequired", "dependencies":
		return ofMembers(value, func(member any) string {
			if _, isList := member.([]any); isList {
				return ofNames(member)
			}
			return doc.ofSchema(member)
		})
	case "$schema":
		if dialect, ok := value.(string); ok {
			return ofData(strings.TrimSuffix(dialect, "#"))
		}
	}
	return ofData(value)
}

func ofTypes(value any) string {
	types, isList := value.([]any)
	if !isList {
		types = []any{value}
	}
	if slices.Contains(types, "number") {
		types = slices.DeleteFunc(slices.Clone(types), func(name any) bool { return name == "integer" })
	}
	return ofNames(types)
}

// ofNames needs no document, as no reference leads to a name.
func ofNames(value any) string { return ofList(value, ofData, document{}.asSet) }

func (doc document) sorted(digests []string) []string {
	if !doc.byPosition {
		slices.Sort(digests)
	}
	return digests
}

func (doc document) asSet(digests []string) []string {
	if doc.byPosition {
		return digests
	}
	return slices.Compact(doc.sorted(digests))
}

func ofList(value any, ofItem func(any) string, arrange func([]string) []string) string {
	list, ok := value.([]any)
	if !ok {
		return ofData(value)
	}
	digests := make([]string, len(list))
	for i, item := range list {
		digests[i] = ofItem(item)
	}
	return Digest("list", arrange(digests))
}

func ofMembers(value any, ofMember func(any) string) string {
	object, ok := value.(map[string]any)
	if !ok {
		return ofData(value)
	}
	digests := make(map[string]string, len(object))
	for name, member := range object {
		digests[name] = ofMember(member)
	}
	return Digest("members", digests)
}
