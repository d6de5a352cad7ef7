// Package arguments turns the JSON that a client sent into the one value that
// the provider, the audit log and a plan all see: decoded exactly, repaired
// where a client's habit would get it refused, and valid under the tool's schema.
package arguments

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

const maxSchemaBytes = 16_000

// A Schema describes and checks the arguments of a tool.
type Schema struct {
	// JSON is what clients get: compact, and without x-mcp-header.
	JSON json.RawMessage

	// HasIntent says that the argument "intent" is that of tool.IntentSchema.
	HasIntent bool

	compiled *jsonschema.Schema
}

// Compile also refuses the legal schemas over which real clients drop a
// server's tools.
func Compile(text []byte) (*Schema, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, text); err != nil {
		return nil, fmt.Errorf("its schema is not JSON: %w", err)
	}
	if compact.Len() >= maxSchemaBytes {
		return nil, fmt.Errorf("its schema has %d bytes, and must stay under %d", compact.Len(), maxSchemaBytes)
	}
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("its schema is not JSON: %w", err)
	}
	root, _ := doc.(map[string]any)
	if root["type"] != "object" || root["anyOf"] != nil || root["oneOf"] != nil || root["allOf"] != nil {
		return nil, errors.New(`its schema's root must be a plain {"type":"object"}, with no anyOf, oneOf or allOf`)
	}
	if err := checkPortable(root, ""); err != nil {
		return nil, err
	}

	const location = "urn:gatehouse:input"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // a $ref reaches no file and no host
	if err := compiler.AddResource(location, doc); err != nil {
		return nil, fmt.Errorf("its schema is invalid: %w", err)
	}
	compiled, err := compiler.Compile(location)
	if err != nil {
		return nil, fmt.Errorf("its schema is invalid: %w", err)
	}
	published := compact.Bytes()
	if bytes.Contains(published, []byte(headerKeyword)) {
		if published, err = withoutHeaderKeyword(published); err != nil {
			return nil, fmt.Errorf("its schema is not JSON: %w", err)
		}
	}
	return &Schema{JSON: published, HasIntent: hasIntent(root), compiled: compiled}, nil
}

// Names lists the arguments, sorted.
func (s *Schema) Names() []string { return slices.Sorted(maps.Keys(s.compiled.Properties)) }

func hasIntent(root map[string]any) bool {
	standard, _ := jsonschema.UnmarshalJSON(strings.NewReader(tool.IntentSchema)) // a constant
	properties, _ := root["properties"].(map[string]any)
	return reflect.DeepEqual(properties["intent"], standard)
}

func checkPortable(node any, path string) error {
	schema, _ := node.(map[string]any)
	if _, isList := schema["type"].([]any); isList {
		return fmt.Errorf("its schema has a list of types at %s: use anyOf", path)
	}
	children := map[string]any{}
	for keyword, value := range schema {
		switch keyword {
		case "properties", "patternProperties", "$defs", "definitions":
			named, _ := value.(map[string]any)
			for name, child := range named {
				if _, isBool := child.(bool); isBool {
					return fmt.Errorf("its schema is a boolean at %s/%s/%s: use an object", path, keyword, name)
				}
				children[keyword+"/"+name] = child
			}
		case "anyOf", "oneOf", "allOf", "prefixItems":
			list, _ := value.([]any)
			for i, child := range list {
				children[fmt.Sprint(keyword, "/", i)] = child
			}
		case "items", "additionalProperties", "not", "if", "then", "else", "contains":
			children[keyword] = value
		}
	}
	for name, child := range children {
		if err := checkPortable(child, path+"/"+name); err != nil {
			return err
		}
	}
	return nil
}
