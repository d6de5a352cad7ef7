package arguments

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzDecode checks that accepted arguments mean what the standard library
// takes them to mean.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"sql":"SELECT 1","params":[1.50,-0,1e3,null,true,{"a":[]}],"é":"\ud83d\ude00"}`, `null`, `[]`, `{} {}`,
		`{"a":1,"\u0061":2}`, `{"a":"\ud800"}`, "{\"\xff\":1}", `{"a":1e9999}`, `{"a":[1,]}`, `{"a"}`, `{"a":[}`,
		`{"a":` + strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth) + `}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		got, err := Decode(raw)
		if err != nil || len(raw) == 0 {
			return
		}
		if !json.Valid(raw) || !utf8.Valid(raw) || got == nil {
			t.Fatalf("accepted %q as %#v", raw, got)
		}
		var want map[string]any
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		if err := decoder.Decode(&want); err != nil || len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
			t.Fatalf("%q gives %#v, want %#v (%v)", raw, got, want, err)
		}
	})
}
