package policypages

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// A diffLine is a setting that was added, or else removed.
type diffLine struct {
	Added bool
	Text  string
}

// diffPolicies compares two policies setting by setting. Each line has its whole
// path, so it needs no context to say which profile it is about.
func diffPolicies(before, after json.RawMessage) (lines []diffLine) {
	old := flatten(before)
	for _, edit := range udiff.Lines(old, flatten(after)) {
		for text := range strings.Lines(old[edit.Start:edit.End]) {
			lines = append(lines, diffLine{false, strings.TrimSuffix(text, "\n")})
		}
		for text := range strings.Lines(edit.New) {
			lines = append(lines, diffLine{true, strings.TrimSuffix(text, "\n")})
		}
	}
	return lines
}

func flatten(policy json.RawMessage) string {
	var sections map[string]any
	decoder := json.NewDecoder(bytes.NewReader(policy))
	decoder.UseNumber()
	_ = decoder.Decode(&sections) // no policy has no settings
	var out strings.Builder
	writeMapping(&out, "", sections)
	return out.String()
}

func writeMapping(out *strings.Builder, prefix string, mapping map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(mapping)) {
		writeSetting(out, prefix+key, mapping[key])
	}
}

// writeSetting gives a list of named items a line for their order, so that moving one changes only that.
func writeSetting(out *strings.Builder, path string, value any) {
	if mapping, _ := value.(map[string]any); len(mapping) > 0 {
		writeMapping(out, path+".", mapping)
		return
	}
	list, _ := value.([]any)
	var order []string
	named := map[string]any{}
	for _, item := range list {
		mapping, _ := item.(map[string]any)
		if name, ok := mapping["name"].(string); ok {
			delete(mapping, "name")
			order, named[name] = append(order, name), mapping
		}
	}
	if len(order) > 0 {
		value = order
	}
	fmt.Fprintf(out, "%s: %s\n", path, spell(value))
	writeMapping(out, path+".", named)
}

func spell(value any) string {
	if text, ok := value.(string); ok {
		return strings.ReplaceAll(text, "\n", `\n`)
	}
	encoded, _ := json.Marshal(value) // it was decoded from JSON
	return string(encoded)
}
