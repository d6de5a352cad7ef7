package upstream

import (
	"encoding/json"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/gateway/registry"
)

func drawSchema(t *rapid.T, depth int) any {
	if depth == 0 || rapid.IntRange(0, 4).Draw(t, "leaf") == 0 {
		return rapid.Bool().Draw(t, "schema")
	}
	schema := map[string]any{}
	for _, keyword := range rapid.SliceOfN(rapid.SampledFrom([]string{"type", "type", "items", "properties", "additionalProperties", "required", "anyOf", "allOf", "oneOf", "not"}), 0, 4).Draw(t, "keywords") {
		switch keyword {
		case "type":
			schema[keyword] = rapid.SliceOfNDistinct(rapid.SampledFrom([]any{"null", "array", "object", "string"}), 1, 3, rapid.ID).Draw(t, "types")
		case "required":
			schema[keyword] = []any{"a"}
		case "properties":
			schema[keyword] = map[string]any{"a": drawSchema(t, depth-1)}
		case "anyOf", "allOf", "oneOf":
			schema[keyword] = []any{drawSchema(t, depth-1), drawSchema(t, depth-1)}
		default:
			schema[keyword] = drawSchema(t, depth-1)
		}
	}
	return schema
}

func TestAPortableSchemaAcceptsTheSameValues(t *testing.T) {
	t.Parallel()
	values := []any{nil, "x", true, []any{}, []any{"x"}, []any{nil}, map[string]any{}, map[string]any{"a": nil}, map[string]any{"a": "x", "b": []any{}}}
	rapid.Check(t, func(t *rapid.T) {
		root := map[string]any{"type": "object", "properties": map[string]any{"a": drawSchema(t, 3)}}
		verdicts := func() (accepts [9]bool) {
			compiler := jsonschema.NewCompiler()
			if err := compiler.AddResource("urn:test", root); err != nil {
				t.Fatal(err)
			}
			schema := compiler.MustCompile("urn:test")
			for i, value := range values {
				accepts[i] = schema.Validate(map[string]any{"a": value}) == nil
			}
			return accepts
		}
		before := verdicts()
		makePortable(root)
		text, _ := json.Marshal(root)
		if err := registry.CheckSchema(text); err != nil || verdicts() != before {
			t.Fatalf("%s: %v; accepts %v, and before %v", text, err, verdicts(), before)
		}
	})
}

func TestAPatternThatGoLacksIsLeftToTheServer(t *testing.T) {
	t.Parallel()
	root := map[string]any{"properties": map[string]any{"a": map[string]any{"pattern": "^(?!x)"}, "b": map[string]any{"pattern": "^x"}}}
	makePortable(root)
	if text, _ := json.Marshal(root); string(text) != `{"properties":{"a":{},"b":{"pattern":"^x"}},"type":"object"}` {
		t.Errorf("got %s", text)
	}
}
