package written_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/gateway/tool/written"
)

func TestAnAmountReadsBackExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.Int64().Draw(t, "minor units")
		shown := written.Amount(want)
		for _, text := range []string{shown, strings.ReplaceAll(shown, ",", ""), strings.NewReplacer(",", ".", ".", ",").Replace(shown)} {
			if got, _, err := written.Money(text, false); got != want || err != nil {
				t.Fatalf("%q reads as %d, %v; want %d", text, got, err, want)
			}
		}
	})
}
