package pgjson

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

// Package pgexec compares well-formed values with a real to_json.

func TestAnyTextGivesValidCompactJSON(t *testing.T) {
	var types []*Type
	for kind := Text; kind <= Hstore; kind++ {
		elem := &Type{Kind: kind, Delimiter: ',', Elem: &Type{Kind: Integer, Delimiter: ','}}
		types = append(types, elem, &Type{Kind: Array, Elem: elem}, &Type{Kind: Record, Fields: []Field{{"a\"", elem}}})
	}
	pieces := []string{"{", "}", "(", ")", "[", "]", ",", `"`, `\`, "=", "=>", ":", " ", "NULL", "1", "-", "0", "e", "+00", " BC", "\xff", "\x01", "é", `\ud800`, "t"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 4000 {
		text := []byte(pieces[random.IntN(8)])[:random.IntN(2)]
		for range random.IntN(7) {
			text = append(text, pieces[random.IntN(len(pieces))]...)
		}
		for _, typ := range types {
			got := typ.Append([]byte("["), text)[1:]
			var compact bytes.Buffer
			if err := json.Compact(&compact, got); err != nil || !utf8.Valid(got) || !bytes.Equal(got, compact.Bytes()) {
				t.Fatalf("kind %d, text %q: got %q (%v)", typ.Kind, text, got, err)
			}
		}
	}
}

func TestJSONThatClientsRejectBecomesAString(t *testing.T) {
	deep := strings.Repeat("[", 501) + strings.Repeat("]", 501)
	for text, want := range map[string]string{
		`["\ud83d\ude00", "\\ud800"]`: `["\ud83d\ude00","\\ud800"]`,
		`["\ud83d"]`:                  `"[\"\\ud83d\"]"`,
		`"\ude00\ud83d"`:              `"\"\\ude00\\ud83d\""`,
		deep:                          `"` + deep + `"`,
	} {
		if got := (&Type{Kind: JSON}).Append(nil, []byte(text)); string(got) != want {
			t.Errorf("%.40s: got %.60s", text, got)
		}
	}
}
