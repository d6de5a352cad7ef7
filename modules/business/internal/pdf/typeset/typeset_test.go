package typeset

import (
	"io"
	"strings"
	"testing"
	"unicode"

	"codeberg.org/go-pdf/fpdf"
	"github.com/go-text/typesetting/harfbuzz"
	"pgregory.net/rapid"
)

// Whatever the text, its lines have each character once, and a glyph that can be drawn for it.
func TestNoCharacterIsLost(t *testing.T) {
	file := fpdf.New("P", "pt", "A4", "")
	file.AddPage()
	s := New(file)
	signs := rapid.SampledFrom([]rune(" \u00A0\u3000\t()1,.%-\u200D\u200C\u200F\u202E\u0301\u064E\uFE0F\u0085"))
	letters := rapid.RuneFrom(nil, unicode.Latin, unicode.Arabic, unicode.Hebrew, unicode.Devanagari, unicode.Thai, unicode.Khmer, unicode.Han, unicode.Hangul)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.OneOf(signs, letters, rapid.Rune().Filter(func(r rune) bool { return !strings.ContainsRune("\n\r\u2028\u2029", r) }))).Draw(t, "text")
		style := Style{Size: 10, Bold: rapid.Bool().Draw(t, "bold")}
		lines := s.Wrap(text, style, rapid.Float64Range(1, 200).Draw(t, "width"))
		want, times := s.drawable(strings.TrimSpace(text)), map[int]int{}
		for _, line := range lines {
			s.Draw(line, 0, 0)
			for _, run := range line.runs {
				for glyphs := run.Glyphs; len(glyphs) > 0; glyphs = glyphs[glyphs[0].GlyphsCount():] {
					for i := range glyphs[0].RunesCount() {
						times[glyphs[0].TextIndex()+i]++
					}
				}
				for _, g := range run.Glyphs {
					if face := s.fonts.byFace[run.Face]; g.GlyphID == 0 || face.code(g.GlyphID, nil) == 0 {
						t.Fatalf("%s can't draw glyph %d for %U", face.name, g.GlyphID, want[g.TextIndex()])
					}
				}
			}
		}
		for i, r := range want {
			if times[i] != 1 && !unicode.IsSpace(r) && !harfbuzz.IsDefaultIgnorable(r) {
				t.Fatalf("%U is set %d times", r, times[i])
			}
		}
	})
	if err := file.Output(io.Discard); err != nil {
		t.Fatal(err)
	}
}
