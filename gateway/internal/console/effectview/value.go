package effectview

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// These count characters.
const (
	shortValue = 160 // is shown whole
	context    = 30  // is shown on each side of a difference
	longWord   = 20  // is how far a difference is widened to take in whole words
)

// maxDifferences is how many places of one value are marked. The last takes in all that follow.
const maxDifferences = 12

// A value is a text or NULL, with the Parts that are worth reading at once.
type value struct {
	Null  bool
	Parts []part

	// Whole is set if Parts leave something out, unless that is only InCSV.
	Whole string
	InCSV bool
}

// A part is Text, or stands for Omitted characters.
type part struct {
	Text    string
	Omitted int
	Differs bool
}

type namedValue struct {
	Name  string
	Value value
}

type difference struct {
	Name          string
	Before, After value

	// Masked says that the value changes, and reads the same.
	Masked bool
}

func equal(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }

func valueOf(text *string) value {
	if text == nil {
		return value{Null: true}
	}
	return newValue(*text, shorten(*text, shortValue, 0, false))
}

func newValue(whole string, parts []part) value {
	v := value{Parts: parts}
	if slices.ContainsFunc(parts, func(p part) bool { return p.Omitted > 0 }) {
		v.Whole = whole
	}
	return v
}

// shorten keeps the first head and the last tail characters, if that saves enough.
func shorten(text string, head, tail int, differs bool) []part {
	omitted := utf8.RuneCountInString(text) - head - tail
	parts := []part{{Text: text, Differs: differs}}
	if omitted > context {
		runes := []rune(text)
		parts = []part{
			{Text: string(runes[:head]), Differs: differs},
			{Omitted: omitted, Differs: differs},
			{Text: string(runes[head+omitted:]), Differs: differs},
		}
	}
	return slices.DeleteFunc(parts, func(p part) bool { return p.Text == "" && p.Omitted == 0 })
}

// compare marks what differs where a reader could miss it: in a long text, or in white space.
func compare(name string, before, after *string) difference {
	d := difference{Name: name, Masked: equal(before, after)}
	if d.Masked || before == nil || after == nil || differAtAGlance(*before, *after) {
		d.Before, d.After = valueOf(before), valueOf(after)
		return d
	}
	inBefore, inAfter := differingSpans(*before, *after)
	d.Before, d.After = excerpt(*before, inBefore), excerpt(*after, inAfter)
	return d
}

func differAtAGlance(a, b string) bool {
	return max(utf8.RuneCountInString(a), utf8.RuneCountInString(b)) <= shortValue && !slices.Equal(strings.Fields(a), strings.Fields(b))
}

// A span is a range of bytes.
type span struct{ start, end int }

// differingSpans returns as many spans of each text. What lies between them is the same in both.
func differingSpans(before, after string) (inBefore, inAfter []span) {
	// The library counts a stray byte as the three of its replacement.
	if !utf8.ValidString(before) || !utf8.ValidString(after) {
		return []span{{0, len(before)}}, []span{{0, len(after)}}
	}
	shift := 0
	for _, edit := range udiff.Strings(before, after) {
		if n := len(inBefore); n == 0 || n < maxDifferences && edit.Start-inBefore[n-1].end > 2*longWord*utf8.UTFMax {
			inBefore, inAfter = append(inBefore, span{start: edit.Start}), append(inAfter, span{start: edit.Start + shift})
		}
		shift += len(edit.New) - (edit.End - edit.Start)
		inBefore[len(inBefore)-1].end, inAfter[len(inAfter)-1].end = edit.End, edit.End+shift
	}
	return inBefore, inAfter
}

func excerpt(text string, differing []span) value {
	var parts []part
	done, head := 0, 0
	for _, s := range differing {
		s = s.widen(text)
		parts = append(parts, shorten(text[done:s.start], head, context, false)...)
		parts = append(parts, shorten(text[s.start:s.end], shortValue, context, true)...)
		done, head = s.end, context
	}
	return newValue(text, append(parts, shorten(text[done:], context, 0, false)...))
}

// widen takes in the rest of the words at each end.
func (s span) widen(text string) span {
	for range longWord {
		if r, size := utf8.DecodeLastRuneInString(text[:s.start]); inWord(r) {
			s.start -= size
		}
		if r, size := utf8.DecodeRuneInString(text[s.end:]); inWord(r) {
			s.end += size
		}
	}
	return s
}

func inWord(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }

// LooksLikeMarker reports whether the text could be taken for NULL or for no text.
func (v value) LooksLikeMarker() bool {
	var text strings.Builder
	for _, p := range v.Parts {
		text.WriteString(p.Text)
	}
	return slices.Contains([]string{"null", "empty", ""}, strings.ToLower(strings.Trim(text.String(), "' \t\n")))
}
