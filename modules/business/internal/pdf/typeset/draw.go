package typeset

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/go-text/typesetting/di"
	"github.com/go-text/typesetting/shaping"
)

// Draw puts a line on the current page, with its baseline starting at x and y.
func (s *Setter) Draw(line Line, x, y float64) {
	for _, run := range line.runs {
		face := s.fonts.byFace[run.Face]
		// The library takes a font once, and embeds only the glyphs that are drawn.
		s.pdf.AddUTF8FontFromBytes(face.name, "", face.ttf)
		s.pdf.SetFont(face.name, "", line.style.Size)
		p := pen{Setter: s, face: face, style: line.style, x: x, y: y}
		for glyphs := run.Glyphs; len(glyphs) > 0; glyphs = glyphs[glyphs[0].GlyphsCount():] {
			first := glyphs[0]
			text := slices.Clone(line.text[first.TextIndex():][:first.RunesCount()])
			if run.Direction == di.DirectionRTL {
				// Readers take a page's text from left to right, and turn such words round.
				slices.Reverse(text)
			}
			p.cluster(glyphs[:first.GlyphsCount()], text)
		}
		p.flush()
		x = p.x
	}
}

// A pen draws one run. It gathers the glyphs that follow each other at their own
// widths, as most do, into one piece of text.
type pen struct {
	*Setter
	face  *typeface
	style Style
	x, y  float64

	gathered []rune
	start    float64
}

// cluster draws the glyphs that stand for some characters. Unless they are those
// characters' own, it tells readers which text they stand for.
func (p *pen) cluster(glyphs []shaping.Glyph, text []rune) {
	var codes []rune
	glyphs = slices.DeleteFunc(slices.Clone(glyphs), func(g shaping.Glyph) bool { return g.Advance == 0 && g.Width == 0 })
	for _, g := range glyphs {
		codes = append(codes, p.face.code(g.GlyphID, text))
	}
	if len(codes) == 0 {
		return
	}
	if len(codes) == 1 && slices.Equal(codes, text) {
		p.glyph(glyphs[0], codes[0])
		return
	}
	p.flush()
	p.pdf.RawWriteStr("/Span<</ActualText<" + utf16Hex(text) + ">>>BDC")
	for i, g := range glyphs {
		p.glyph(g, codes[i])
	}
	p.flush()
	p.pdf.RawWriteStr("EMC")
}

func (p *pen) glyph(g shaping.Glyph, code rune) {
	advance := p.style.points(g.Advance)
	own := float64(p.face.HorizontalAdvance(g.GlyphID)) / float64(p.face.Upem()) * p.style.Size
	if g.XOffset != 0 || g.YOffset != 0 {
		p.flush()
		p.pdf.Text(p.x+p.style.points(g.XOffset), p.y-p.style.points(g.YOffset), string(code))
	} else {
		if len(p.gathered) == 0 {
			p.start = p.x
		}
		if p.gathered = append(p.gathered, code); math.Abs(advance-own) > 0.01 {
			p.flush()
		}
	}
	p.x += advance
}

func (p *pen) flush() {
	if len(p.gathered) > 0 {
		p.pdf.Text(p.start, p.y, string(p.gathered))
		p.gathered = p.gathered[:0]
	}
}

func utf16Hex(text []rune) string {
	var hex strings.Builder
	for _, unit := range utf16.Encode(append([]rune{'\uFEFF'}, text...)) {
		fmt.Fprintf(&hex, "%04X", unit)
	}
	return hex.String()
}
