package arguments

import (
	"strings"
	"testing"
)

func TestNoSchemaIsPublishedWithAHeaderAnnotation(t *testing.T) {
	t.Parallel()
	// @ stands for the annotation. Wherever else its name appears, it is a name or a value.
	for _, schema := range []string{
		`{@"type":"object","properties":{"z":{@"type":"string"},"a":{@"maximum":9007199254740993,"description":"<é>"}}}`,
		`{"type":"object","properties":{"a":{"properties":{"b":{"items":{"anyOf":[{@"type":"string"}]}}}}},"$defs":{"c":{@"type":"integer"}}}`,
		`{"type":"object","properties":{"x-mcp-header":{@"type":"string"},"default":{@"type":"string"}},"required":["x-mcp-header"]}`,
		`{"type":"object","properties":{"properties":{@"default":{"x-mcp-header":1},"enum":[{"x-mcp-header":1}]}}}`,
	} {
		compiled, err := Compile([]byte(strings.ReplaceAll(schema, "@", `"x-mcp-header":"H",`)))
		if err != nil {
			t.Fatal(err)
		}
		if want := strings.ReplaceAll(schema, "@", ""); string(compiled.JSON) != want {
			t.Errorf("got %s, want %s", compiled.JSON, want)
		}
	}
}
