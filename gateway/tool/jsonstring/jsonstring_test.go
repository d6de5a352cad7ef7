package jsonstring

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func wantAsLibrary(t *testing.T, text []byte) {
	t.Helper()
	want, _ := jsontext.AppendQuote([]byte("before"), text) // it reports invalid UTF-8, and replaces it
	if got := Append([]byte("before"), text); !bytes.Equal(got, want) {
		t.Fatalf("%q gave %q, want %q", text, got, want)
	}
}

func TestEachPairOfBytesAtEachPlaceOfAWord(t *testing.T) {
	for place := range wordSize + 2 {
		text := []byte("0123456789a")
		for pair := range 1 << 16 {
			text[place], text[place+1] = byte(pair), byte(pair>>8)
			wantAsLibrary(t, text)
		}
	}
}

func TestMixedText(t *testing.T) {
	pieces := []string{"a", " ", "!", "#", "]", "plain text", `"`, `\`, "\n", "\x00", "\x7f", "é", "日本", "😀", "\u2028", "\uFFFD", "\xff", "\xe6\x97", "\xed\xa0\x80"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var text []byte
		for range random.IntN(20) {
			text = append(text, pieces[random.IntN(len(pieces))]...)
		}
		wantAsLibrary(t, text)
	}
}
