package effectview

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func (v value) String() string {
	var text strings.Builder
	for _, p := range v.Parts {
		switch {
		case p.Omitted > 0:
			fmt.Fprintf(&text, "<%d>", p.Omitted)
		case p.Differs:
			text.WriteString("[" + p.Text + "]")
		default:
			text.WriteString(p.Text)
		}
	}
	return text.String()
}

func TestEachDifferenceIsShownWhereverItIs(t *testing.T) {
	filler := strings.Repeat("é. ", 200)
	near := strings.Repeat("é. ", 10)
	for _, c := range []struct{ name, before, after, wantBefore, wantAfter string }{
		{"short", "open", "paid", "open", "paid"},
		{"a trailing space", "a", "a ", "[a]", "[a ]"},
		{"at the end", filler + "pay 100", filler + "pay 900", "<574>. " + near[:len(near)-8] + "pay [100]", "<574>. " + near[:len(near)-8] + "pay [900]"},
		{
			"in three places", "x1 " + filler + "y1 " + filler + "z1", "x2 " + filler + "y2 " + filler + "z2",
			"[x1] " + near[:len(near)-1] + "<541>" + near + "[y1] " + near[:len(near)-1] + "<541>" + near + "[z1]",
			"[x2] " + near[:len(near)-1] + "<541>" + near + "[y2] " + near[:len(near)-1] + "<541>" + near + "[z2]",
		},
	} {
		d := compare("note", &c.before, &c.after)
		if d.Before.String() != c.wantBefore || d.After.String() != c.wantAfter {
			t.Errorf("%s:\n got %q, %q\nwant %q, %q", c.name, d.Before, d.After, c.wantBefore, c.wantAfter)
		}
	}
}

func TestTextsAreTheSameOutsideTheirMarks(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{"a", "é", " ", "\xff", "😀", strings.Repeat("word ", 50), strings.Repeat("ü", 300)}))
	outside := func(text string, spans []span) (same []string) {
		done := 0
		for _, s := range spans {
			same, done = append(same, text[done:s.start]), s.end
		}
		return append(same, text[done:])
	}
	rapid.Check(t, func(t *rapid.T) {
		before, after := strings.Join(pieces.Draw(t, "before"), ""), strings.Join(pieces.Draw(t, "after"), "")
		inBefore, inAfter := differingSpans(before, after)
		if a, b := outside(before, inBefore), outside(after, inAfter); fmt.Sprintf("%q", a) != fmt.Sprintf("%q", b) {
			t.Fatalf("outside the marks: %q and %q", a, b)
		}
		if d := compare("note", &before, &after); d.Before.Whole != before && strings.Contains(d.Before.String(), "<") {
			t.Fatalf("%s leaves text out, and has no whole value", d.Before)
		}
	})
}
