package mcp

import (
	"encoding/json"
	"testing"
	"unicode/utf8"
)

// FuzzParse checks that a message is either understood exactly, or refused in
// valid JSON.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"q","arguments":{"a":1}}}`,
		`{"jsonrpc":"2.0","id":"a\ud800","method":"ping"}`, `{"jsonrpc":"2.0","id":null,"method":"ping"}`,
		`{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools/call"}`, `{"jsonrpc":"2.0","id":1,"params":[]}`,
		"{\"id\":\"\xff\"}", `null`, `7`, `{`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		m, refusal := parse(raw)
		if refusal == nil {
			if !json.Valid(raw) || !utf8.Valid(raw) {
				t.Fatalf("accepted %q", raw)
			}
			refusal = &rpcError{id: m.ID}
		}
		if answer := refusal.encode(); !json.Valid(answer) || !utf8.Valid(answer) {
			t.Fatalf("%q is answered with %q", raw, answer)
		}
	})
}
