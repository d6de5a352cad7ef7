package differential

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func fromJSON(t *testing.T, text []byte) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("decode %s: %v", text, err)
	}
	return value
}

func toJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// numbersAsText keeps every digit, and lets a numeric that the gateway sends
// as a string equal the number that to_json writes.
func numbersAsText(value any) any {
	switch v := value.(type) {
	case json.Number:
		return string(v)
	case []any:
		for i := range v {
			v[i] = numbersAsText(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = numbersAsText(v[key])
		}
	}
	return value
}

var (
	recordField = regexp.MustCompile(`(?s)("(?:[^"\\]|""|\\.)*"|[^,]*),`)
	fieldEscape = strings.NewReplacer(`""`, `"`, `\\`, `\`)
)

// anonymousRecord spells the text of a row as docs/sql.md says for a record.
func anonymousRecord(text *string) any {
	if text == nil {
		return nil
	}
	fields := map[string]any{}
	for i, m := range recordField.FindAllStringSubmatch((*text)[1:len(*text)-1]+",", -1) {
		name := "f" + strconv.Itoa(i+1)
		switch field := m[1]; {
		case field == "":
			fields[name] = nil
		case field[0] == '"':
			fields[name] = fieldEscape.Replace(field[1 : len(field)-1])
		default:
			fields[name] = field
		}
	}
	return fields
}
