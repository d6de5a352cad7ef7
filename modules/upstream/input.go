package upstream

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/manifest"
)

const (
	tokenPattern = `[A-Z][A-Z0-9_]*_[1-9]`
	tokenHint    = "Takes mask tokens such as EMAIL_1, and the server gets their real values."

	// maxInlined bounds the references that are followed for one schema, as each may lead to several more.
	maxInlined = 1000
)

// An offeredInput is a pinned schema in which the personal arguments take tokens.
type offeredInput struct {
	schema json.RawMessage

	// takesText has the personal arguments, and their members, for which the server names
	// a type. It is false for those that take only numbers.
	takesText map[manifest.Path]bool
}

// A noArgumentError is a personal argument that a schema lacks.
type noArgumentError struct {
	path  manifest.Path
	known []string
}

func (e *noArgumentError) Error() string {
	return fmt.Sprintf("has no argument `%s`; its arguments are %.1000s, and a dot leads into one", e.path, fmt.Sprintf("%q", e.known))
}

func offerInput(pinned json.RawMessage, personal []manifest.Path) (input offeredInput, err error) {
	if len(personal) == 0 {
		return offeredInput{schema: pinned}, nil
	}
	w := widener{takesText: map[manifest.Path]bool{}}
	decoder := json.NewDecoder(bytes.NewReader(pinned))
	decoder.UseNumber()
	if err := decoder.Decode(&w.root); err != nil {
		return input, err
	}
	schema := w.root
	for _, path := range personal {
		var found bool
		if schema, found = w.widen(schema, nil, path.Keys(), nil); !found {
			properties, _ := w.root["properties"].(map[string]any)
			return input, &noArgumentError{path, slices.Sorted(maps.Keys(properties))}
		}
	}
	input.takesText = w.takesText
	input.schema, err = json.Marshal(schema)
	return input, err
}

// A widener modifies no schema, as other arguments may refer to the same one.
type widener struct {
	root      map[string]any
	takesText map[manifest.Path]bool
	inlined   int
}

// widen returns a schema that also takes tokens at the end of the keys in rest, and
// anywhere below. at are the keys so far, and refs the references since the last of rest.
func (w *widener) widen(schema map[string]any, at, rest, refs []string) (_ map[string]any, found bool) {
	if ref, ok := schema["$ref"].(string); ok && !slices.Contains(refs, ref) && w.inlined < maxInlined {
		if target := w.resolve(ref); target != nil {
			w.inlined++
			return w.widen(inline(schema, target), at, rest, append(slices.Clip(refs), ref))
		}
	}
	schema, found = maps.Clone(schema), len(rest) == 0
	sameArgument := func(node any) any {
		if child, ok := node.(map[string]any); ok {
			if wider, ok := w.widen(child, at, rest, refs); ok {
				found = true
				return wider
			}
		}
		return node
	}
	for _, keyword := range []string{"anyOf", "oneOf", "allOf", "then", "else", "items", "prefixItems", "additionalItems", "contains"} {
		switch value := schema[keyword].(type) {
		case map[string]any:
			schema[keyword] = sameArgument(value)
		case []any:
			list := make([]any, len(value))
			for i := range value {
				list[i] = sameArgument(value[i])
			}
			schema[keyword] = list
		}
	}
	// A token may fit several branches.
	if branches := schema["oneOf"]; branches != nil && schema["anyOf"] == nil {
		schema["anyOf"] = branches
		delete(schema, "oneOf")
	}
	if len(rest) == 0 {
		w.widenMembers(schema, at, refs)
		return w.orToken(schema, manifest.Path(strings.Join(at, "."))), true
	}
	properties, _ := schema["properties"].(map[string]any)
	if member, ok := properties[rest[0]].(map[string]any); ok {
		if member, ok = w.widen(member, append(slices.Clip(at), rest[0]), rest[1:], nil); ok {
			if len(rest) == 1 {
				description, _ := member["description"].(string)
				member["description"] = strings.TrimSpace(description + "\n" + tokenHint)
			}
			properties = maps.Clone(properties)
			properties[rest[0]], schema["properties"], found = member, properties, true
		}
	}
	return schema, found
}

func (w *widener) widenMembers(schema map[string]any, at, refs []string) {
	for _, keyword := range []string{"properties", "patternProperties"} {
		if members, ok := schema[keyword].(map[string]any); ok {
			wider := maps.Clone(members)
			for _, name := range slices.Sorted(maps.Keys(members)) {
				if member, ok := members[name].(map[string]any); ok {
					wider[name], _ = w.widen(member, append(slices.Clip(at), name), nil, refs)
				}
			}
			schema[keyword] = wider
		}
	}
	if others, ok := schema["additionalProperties"].(map[string]any); ok {
		schema["additionalProperties"], _ = w.widen(others, append(slices.Clip(at), "*"), nil, refs)
	}
}

// orToken keeps the server's rules for a value that has no token.
func (w *widener) orToken(schema map[string]any, at manifest.Path) map[string]any {
	numeric := schema["type"] == "number" || schema["type"] == "integer"
	if numeric || schema["type"] == "string" {
		w.takesText[at] = w.takesText[at] || !numeric
	}
	rules := []string{"format", "pattern", "minLength", "maxLength", "enum", "const"}
	if schema["pattern"] == tokenPattern || !numeric && !slices.ContainsFunc(rules, func(rule string) bool { return schema[rule] != nil }) {
		return schema
	}
	either := map[string]any{"anyOf": []any{schema, map[string]any{"type": "string", "pattern": tokenPattern}}}
	for _, keyword := range []string{"title", "description"} {
		if text, ok := schema[keyword]; ok {
			either[keyword] = text
			delete(schema, keyword)
		}
	}
	return either
}

// resolve follows a JSON pointer. It is nil for any other reference.
func (w *widener) resolve(ref string) map[string]any {
	pointer, err := url.PathUnescape(ref)
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "#" {
		return nil
	}
	var node any = w.root
	for _, step := range steps[1:] {
		list, _ := node.([]any)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			node = list[i]
		} else {
			object, _ := node.(map[string]any)
			node = object[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
		}
	}
	target, _ := node.(map[string]any)
	return target
}

// inline puts a copy of its target in place of a schema's reference.
func inline(schema, target map[string]any) map[string]any {
	merged := maps.Clone(target)
	for _, once := range []string{"$id", "$anchor", "$schema", "$defs", "definitions"} {
		delete(merged, once)
	}
	for keyword, value := range schema {
		if keyword != "$ref" {
			merged[keyword] = value
		}
	}
	return merged
}
