package page

import (
	"fmt"
	"slices"
	"testing"
)

func TestInvisibleCharactersShowAsCodes(t *testing.T) {
	for text, want := range map[string]string{
		"":                   "",
		"Grüße, 世界 שלום\tok": "Grüße, 世界 שלום\tok",
		"a\r\nb":             "a\nb",
		"-- note\rDELETE":    "-- note[U+000D]DELETE",
		"pay \u202e001":      "pay [U+202E]001",
		"\u2066\u200b\u00ad": "[U+2066][U+200B][U+00AD]",
		"a\u00a0b\u2028":     "a[U+00A0]b[U+2028]",
		"\u3164\u2800\ufe01": "[U+3164][U+2800][U+FE01]",
		"\U000e0041\x00\x1b": "[U+E0041][U+0000][U+001B]",
	} {
		got := ""
		for _, p := range splitInvisible(text) {
			if got += p.Text; p.Code != "" {
				got += fmt.Sprintf("[%s]", p.Code)
			}
		}
		if got != want {
			t.Errorf("%q shows as %q, want %q", text, got, want)
		}
	}
}

func TestOnlyPairsOfBackticksQuoteCode(t *testing.T) {
	want := []messagePart{{"set ", "a.b"}, {" or ", "c"}, {Words: ", not `d"}}
	if got := splitBackticks("set `a.b` or `c`, not `d"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
