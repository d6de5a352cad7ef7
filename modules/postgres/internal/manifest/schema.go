package manifest

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

const repeatSchema = `{"type":"string","minLength":1,"maxLength":200,"description":"A new key repeats a held call on purpose."}`

type property struct {
	Type        string    `json:"type"`
	Description string    `json:"description,omitempty"`
	Format      string    `json:"format,omitempty"`
	Pattern     string    `json:"pattern,omitempty"`
	Enum        []any     `json:"enum,omitempty"`
	Minimum     any       `json:"minimum,omitempty"`
	Maximum     any       `json:"maximum,omitempty"`
	MaxLength   *int      `json:"maxLength,omitempty"`
	Items       *property `json:"items,omitempty"`
	MaxItems    *int      `json:"maxItems,omitempty"`
	Default     any       `json:"default,omitempty"`
}

// Input is the JSON Schema of the arguments. It is closed, so that to send a parameter which
// comes from an attribute is an error.
func (t Tool) Input(writes bool) json.RawMessage {
	input := struct {
		Type       string         `json:"type"`
		Properties map[string]any `json:"properties"`
		Required   []string       `json:"required,omitempty"`
		Open       bool           `json:"additionalProperties"`
	}{Type: "object", Properties: map[string]any{intentArgument: json.RawMessage(tool.IntentSchema)}}
	if writes {
		input.Properties[repeatArgument] = json.RawMessage(repeatSchema)
	}
	for _, p := range t.Parameters {
		if p.Attribute != "" {
			continue
		}
		input.Properties[p.Name] = p.schema()
		if !p.Optional && p.Default == nil {
			input.Required = append(input.Required, p.Name)
		}
	}
	return json.RawMessage(encode(input))
}

func (p Parameter) schema() property {
	s := p.Type.schema()
	s.Enum, s.Minimum, s.Maximum, s.MaxLength = p.Enum, p.Min, p.Max, p.MaxLength
	if p.Pattern != "" {
		s.Pattern = p.Pattern
	}
	if p.List {
		s = property{Type: "array", Items: new(s), MaxItems: p.MaxItems}
	}
	s.Description, s.Default = strings.TrimSpace(p.Description), p.Default
	return s
}

// accepts reports whether an agent could send a value of the manifest.
func (p Parameter) accepts(value any) bool {
	const location = "urn:gatehouse:parameter"
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(location, asArgument(p.schema())); err != nil {
		return false
	}
	schema, err := compiler.Compile(location)
	if err != nil || schema.Validate(asArgument(value)) != nil {
		return false
	}
	_, err = p.spell(asArgument(value))
	return err == nil
}

// encode gives JSON, except for TOML's nan and inf, which have none.
func encode(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(encoded)
}

// asArgument gives a value as it would arrive in a call, or nil if it couldn't.
func asArgument(value any) any {
	decoded, _ := jsonschema.UnmarshalJSON(strings.NewReader(encode(value)))
	return decoded
}
