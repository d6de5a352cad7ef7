package meaning

import (
	"encoding/json"
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"
)

func decode(t rapid.TB, text string) any {
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func TestARespelledSchemaMeansTheSame(t *testing.T) {
	t.Parallel()
	for _, pair := range [][2]string{
		{`{"required":["a","b"]}`, `{"required":["b","a","b"]}`},
		{`{"enum":[1,"a",{"b":2}]}`, `{"enum":[{"b":2.0},"a",1,1e0]}`},
		{`{"enum":["a"]}`, `{"const":"a"}`},
		{`{"type":"number"}`, `{"type":["integer","number"]}`},
		{`{"type":["string","null"]}`, `{"anyOf":[{"type":"null"},{"type":"string"}]}`},
		{`{"oneOf":[{"maximum":100},false]}`, `{"oneOf":[{"not":{}},{"maximum":1.00E+2}]}`},
		{`{"default":[0,-0.025,1200]}`, `{"default":[-0.0,-25e-3,0.12E4]}`},
		{`{"dependentRequired":{"a":["b","c"]}}`, `{"dependentRequired":{"a":["c","b"]}}`},
		{`{"properties":{"default":{"required":["a","b"]}}}`, `{"properties":{"default":{"required":["b","a"]}}}`},
		{`{"$schema":"http://json-schema.org/draft-07/schema#"}`, `{"$schema":"http://json-schema.org/draft-07/schema"}`},
		{`{"$ref":"#/anyOf/0","required":["a","b"]}`, `{"$ref":"#/anyOf/0","required":["b","a"]}`},
		{`true`, `{"$schema":"` + defaultDialect + `","required":[],"properties":{},"$defs":{},"additionalProperties":true,"items":{},
			"minLength":0,"uniqueItems":false,"deprecated":false,"description":"","examples":[]}`},
	} {
		if OfSchema(decode(t, pair[0])) != OfSchema(decode(t, pair[1])) {
			t.Errorf("%s differs from %s", pair[0], pair[1])
		}
	}
}

func TestEachOfTheseSchemasMeansSomethingElse(t *testing.T) {
	t.Parallel()
	seen := map[string]string{}
	for _, schema := range strings.Fields(`
		null {} false {"enum":[]} {"anyOf":[]} {"default":null} {"default":[]} {"default":{}} {"default":false} {"const":null}
		{"default":["a","b"]} {"default":["b","a"]} {"default":["a","b","a"]} {"examples":[1,2]} {"examples":[2,1]}
		{"const":{}} {"const":true} {"const":{"required":[]}} {"enum":[[1,2]]} {"enum":[[2,1]]} {"enum":[1]} {"enum":["1"]} {"enum":[1],"const":2}
		{"default":{"required":["a","b"]}} {"default":{"required":["b","a"]}} {"x-own":{"enum":[1,2]}} {"x-own":{"enum":[2,1]}}
		{"maximum":9007199254740992} {"maximum":9007199254740993} {"maximum":1e999999999999} {"maximum":1e999999999998} {"minimum":0} {"minimum":1} {"minimum":-1} {"minimum":10} {"minimum":0.1} {"minimum":0.01} {"minimum":101} {"minimum":11} {"maxLength":0}
		{"properties":{"properties":{}}} {"properties":{"items":true}} {"properties":{"uniqueItems":false}} {"properties":{"additionalProperties":{}}}
		{"prefixItems":[true,false]} {"prefixItems":[false,true]} {"items":[true,false]} {"items":[false,true]}
		{"oneOf":[true]} {"oneOf":[true,true]} {"contains":{}} {"additionalProperties":false} {"description":"a"} {"description":"A"}
		{"type":"integer"} {"type":"number"} {"type":"null","anyOf":[{"type":"number"}]} {"anyOf":[{"type":"number","title":"a"}]}
		{"unevaluatedProperties":false} {"unevaluatedProperties":false,"additionalProperties":true}
		{"not":{"$ref":"#/anyOf/0"},"anyOf":[{"type":"null"},{"type":"string"}]} {"not":{"$ref":"#/anyOf/0"},"anyOf":[{"type":"string"},{"type":"null"}]}
		{"not":{"$ref":"#/oneOf/%30"},"oneOf":[true,false]} {"not":{"$ref":"#/oneOf/%30"},"oneOf":[false,true]}
		{"$schema":"http://json-schema.org/draft-04/schema#"} {"$schema":"http://json-schema.org/draft-04/schema#","const":1}
		{"$schema":"http://json-schema.org/draft-04/schema#","enum":[1]} {"x-mcp-header":"A"} {"x-mcp-header":"B"}`) {
		digest := OfSchema(decode(t, schema))
		if other, taken := seen[digest]; taken {
			t.Errorf("%s passes for %s", schema, other)
		}
		seen[digest] = schema
	}
}

func TestADigestThatPinsStoreStaysTheSame(t *testing.T) {
	t.Parallel()
	schema := decode(t, `{"type":"object","required":["a"],"properties":{"a":{"anyOf":[{"const":1.50},false],"default":[2]}}}`)
	if got := Digest(OfSchema(schema), OfHints(map[string]any{"readOnlyHint": true}, "")); got != "8b26516c5a96ae18c544f7e5b87ba0e157bb862af90c4c3f4a6e5fb0eef21350" {
		t.Errorf("it is now %s, which would withdraw every tool", got)
	}
}

func TestHintsCountUnlessTheyAreMCPsDefaults(t *testing.T) {
	t.Parallel()
	seen := map[string]string{}
	for _, alike := range [][]string{
		{`null`, `{}`, `{"title":"T","readOnlyHint":false,"destructiveHint":true,"idempotentHint":false,"openWorldHint":true}`, `{"readOnlyHint":null}`},
		{`{"readOnlyHint":true}`, `{"readOnlyHint":true,"destructiveHint":false,"idempotentHint":true}`},
		{`{"destructiveHint":false}`}, {`{"idempotentHint":true}`}, {`{"openWorldHint":false}`}, {`{"title":"U"}`}, {`{"own":false}`}, {`{"title":[]}`},
	} {
		for i, text := range alike {
			hints, _ := decode(t, text).(map[string]any)
			digest := OfHints(hints, "T")
			if first, taken := seen[digest]; i == 0 && taken || i > 0 && first != alike[0] {
				t.Errorf("%s passes for %q", text, first)
			}
			seen[digest] = alike[0]
		}
	}
}

// Few names and values, some of them like keywords, make near misses common.
var (
	names  = []any{"required", "items"}
	values = []string{`null`, `""`, `"a"`, `0`, `1`, `1.5`, `[]`, `[1,1]`, `[0,1]`, `[1,0]`, `{}`, `{"required":[]}`, `{"items":1}`, `{"items":{},"required":"a"}`}
)

func drawSchema(t *rapid.T, depth int) any {
	if depth == 0 {
		return rapid.Bool().Draw(t, "schema")
	}
	inner := rapid.Custom(func(t *rapid.T) any { return drawSchema(t, rapid.IntRange(0, depth-1).Draw(t, "depth")) })
	value := rapid.Custom(func(t *rapid.T) any { return decode(t, rapid.SampledFrom(values).Draw(t, "value")) })
	count := rapid.SampledFrom([]json.Number{"0", "1"}).AsAny()
	branches := rapid.SliceOfN(inner, 1, 3).AsAny()
	keywords := map[string]*rapid.Generator[any]{
		"type":       rapid.SliceOfNDistinct(rapid.SampledFrom([]any{"null", "object", "integer", "number"}), 1, 3, rapid.ID).AsAny(),
		"required":   rapid.SliceOfDistinct(rapid.SampledFrom(names), rapid.ID).AsAny(),
		"properties": rapid.MapOf(rapid.SampledFrom([]string{"required", "items"}), inner).AsAny(),
		"enum":       rapid.SliceOfNDistinct(value, 1, 3, encode).AsAny(), "const": value,
		"minimum": count, "minLength": count, "minItems": count, "uniqueItems": rapid.Bool().AsAny(),
		"anyOf": branches, "allOf": branches, "oneOf": branches, "prefixItems": branches,
		"items": inner, "not": inner, "additionalProperties": inner, "unevaluatedProperties": inner,
	}
	schema := map[string]any{}
	for _, keyword := range rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(keywords))), 0, 3).Draw(t, "keywords") {
		schema[keyword] = keywords[keyword].Draw(t, keyword)
	}
	return schema
}

func respell(t *rapid.T, node any) any {
	if node == true {
		node = map[string]any{}
	}
	schema, ok := node.(map[string]any)
	if !ok {
		return node
	}
	other := decode(t, rapid.SampledFrom([]string{`{}`, `{"required":[],"minItems":0.0}`, `{"properties":{},"uniqueItems":false}`}).Draw(t, "defaults")).(map[string]any)
	for _, keyword := range slices.Sorted(maps.Keys(schema)) {
		switch value := schema[keyword].(type) {
		case json.Number:
			other[keyword] = value + "e0"
		case []any:
			list := slices.Clone(value)
			if strings.HasSuffix(keyword, "Of") || keyword == "prefixItems" {
				for i := range list {
					list[i] = respell(t, list[i])
				}
			}
			if keyword == "anyOf" || keyword == "allOf" {
				list = append(list, list[0])
			}
			if keyword != "const" && keyword != "prefixItems" {
				list = rapid.Permutation(list).Draw(t, "order")
			}
			other[keyword] = list
		default:
			if other[keyword] = value; keyword == "not" {
				other[keyword] = respell(t, value)
			}
		}
	}
	return other
}

// mutate changes or drops one part, of any kind.
func mutate(t *rapid.T, node any) any {
	switch node := node.(type) {
	case map[string]any:
		if len(node) > 0 {
			name, other := rapid.SampledFrom(slices.Sorted(maps.Keys(node))).Draw(t, "member"), maps.Clone(node)
			if delete(other, name); rapid.Bool().Draw(t, "deeper") {
				other[name] = mutate(t, node[name])
			}
			return other
		}
	case []any:
		if len(node) > 0 {
			other := rapid.Permutation(node).Draw(t, "order")
			return rapid.SampledFrom([][]any{other, other[1:], append(slices.Clone(other), other[0]), append([]any{mutate(t, node[0])}, node[1:]...)}).Draw(t, "list")
		}
	}
	return decode(t, rapid.SampledFrom([]string{`true`, `false`, `{}`, `0`, `1`}).Draw(t, "leaf"))
}

// verdicts is nil for an invalid schema.
func verdicts(t *rapid.T, schema any) (accepts []bool) {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("urn:test", schema); err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("urn:test")
	if err != nil {
		return nil
	}
	for _, value := range values {
		accepts = append(accepts, compiled.Validate(decode(t, value)) == nil)
	}
	return accepts
}

func TestADigestFollowsWhatASchemaAccepts(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		schema := drawSchema(t, 3)
		text, digest, accepts := encode(schema), OfSchema(schema), verdicts(t, schema)
		if other := respell(t, schema); OfSchema(other) != digest || !slices.Equal(verdicts(t, other), accepts) {
			t.Fatalf("%s differs from %s", text, encode(other))
		}
		for range 20 {
			if other := mutate(t, schema); OfSchema(other) == digest {
				if now := verdicts(t, other); now != nil && !slices.Equal(now, accepts) {
					t.Fatalf("%s passes for %s", encode(other), text)
				}
			}
		}
		if encode(schema) != text {
			t.Fatalf("%s was modified", text)
		}
	})
}
