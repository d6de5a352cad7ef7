// Package typeset turns text into lines of glyphs, and draws them in a PDF. It finds
// a font for each character, joins and reorders what a script needs, and wraps.
package typeset

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"codeberg.org/go-pdf/fpdf"
	"github.com/go-text/typesetting/font"
	"github.com/go-text/typesetting/harfbuzz"
	"github.com/go-text/typesetting/language"
	"github.com/go-text/typesetting/shaping"
	"golang.org/x/image/math/fixed"
	"golang.org/x/text/unicode/norm"
)

const (
	// em is the size at which all text is shaped, as the shaper rounds to 1/64.
	em = fixed.Int26_6(250 << 6)

	// maxParagraph keeps a paragraph's width within a fixed.Int26_6.
	maxParagraph = 4000
)

// A Style is how a text looks. Size is in points.
type Style struct {
	Size float64
	Bold bool
}

func (s Style) points(length fixed.Int26_6) float64 { return float64(length) / float64(em) * s.Size }

// A Line is text that is ready to be drawn.
type Line struct {
	Width float64

	style Style
	text  []rune

	// runs go from left to right.
	runs []shaping.Output
}

// A Setter serves one PDF, whose unit is the point.
type Setter struct {
	pdf       *fpdf.Fpdf
	fonts     fonts
	segmenter shaping.Segmenter
	shaper    shaping.HarfbuzzShaper
	wrapper   shaping.LineWrapper
}

// New returns the Setter for pdf.
func New(pdf *fpdf.Fpdf) *Setter {
	return &Setter{pdf: pdf, fonts: fonts{byName: map[string]*typeface{}, byFace: map[*font.Face]*typeface{}}}
}

// Wrap breaks text into lines of at most a width, within a word only if that is wider.
// Empty lines at either end are dropped, and several in a row become one.
func (s *Setter) Wrap(text string, style Style, width float64) []Line {
	if s.fonts.base = regular; style.Bold {
		s.fonts.base = bold
	}
	var lines []Line
	for paragraph := range strings.SplitSeq(strings.TrimSpace(lineBreaks.Replace(text)), "\n") {
		rest := s.drawable(strings.TrimSpace(paragraph))
		if len(rest) == 0 && len(lines) > 0 && len(lines[len(lines)-1].runs) > 0 {
			lines = append(lines, Line{})
		}
		for len(rest) > 0 {
			end := paragraphEnd(rest)
			lines = append(lines, s.wrapParagraph(rest[:end], style, width)...)
			rest = rest[end:]
		}
	}
	return lines
}

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u2028", "\n", "\u2029", "\n")

// drawable spells a character that no font has as [U+1F600]. It drops the controls
// that override direction, with which a text could read as another, and selectors of
// variants, which no font here has.
func (s *Setter) drawable(text string) []rune {
	runes := make([]rune, 0, len(text))
	for _, r := range norm.NFC.String(text) {
		switch {
		case r == '\t':
			runes = append(runes, ' ')
		case r >= '\u202A' && r <= '\u202E', r >= '\u2066' && r <= '\u2069', unicode.Is(unicode.Variation_Selector, r):
		case harfbuzz.IsDefaultIgnorable(r), !unicode.In(r, unicode.Cc, unicode.Co) && s.fonts.find(r, language.LookupScript(r)) != nil:
			runes = append(runes, r)
		default:
			runes = append(runes, []rune(fmt.Sprintf("[%U]", r))...)
		}
	}
	return runes
}

// paragraphEnd cuts an overlong text after a space, if it can.
func paragraphEnd(text []rune) int {
	if len(text) <= maxParagraph {
		return len(text)
	}
	for end := maxParagraph; end > maxParagraph/2; end-- {
		if text[end-1] == ' ' {
			return end
		}
	}
	return maxParagraph
}

func (s *Setter) wrapParagraph(text []rune, style Style, width float64) []Line {
	direction, levels := levelsOf(text)
	var runs []shaping.Output
	for _, input := range s.segmenter.Split(shaping.Input{Text: text, RunEnd: len(text), Direction: direction, Size: em}, &s.fonts) {
		for _, part := range splitByLevel(input, levels) {
			runs = append(runs, s.shaper.Shape(part))
		}
	}
	// Rounding up lets a text fit into the width that it was measured to have.
	limit := fixed.Int26_6(width/style.Size*float64(em)) + 1
	config := shaping.WrapConfig{Direction: direction, DisableTrailingWhitespaceTrim: true}
	wrapped, _ := s.wrapper.WrapParagraphF(config, limit, text, shaping.NewSliceIterator(runs))
	lines := make([]Line, len(wrapped))
	for i, line := range wrapped {
		line = slices.Clone(line) // the wrapper uses its slices again
		trimEnd(&line[len(line)-1], text)
		lines[i] = Line{style: style, text: text, runs: leftToRight(line, levels)}
		for _, run := range line {
			lines[i].Width += style.points(run.Advance)
		}
	}
	return lines
}

// trimEnd drops the space at which a line was broken. The wrapper would look for it
// by its own order of the runs.
func trimEnd(last *shaping.Output, text []rune) {
	if end := last.Runes.Offset + last.Runes.Count - 1; text[end] == ' ' {
		last.Glyphs = slices.DeleteFunc(slices.Clone(last.Glyphs), func(g shaping.Glyph) bool { return g.TextIndex() == end })
		last.RecomputeAdvance()
	}
}
