package typeset

import (
	"bytes"
	"compress/gzip"
	"embed"
	"fmt"
	"io"
	"slices"

	"github.com/go-text/typesetting/font"
	"github.com/go-text/typesetting/language"
)

//go:embed fonts/*.ttf.gz fonts/LICENSE*
var files embed.FS

// The fonts for Latin, Greek and Cyrillic, and for Chinese, Japanese and Korean.
const (
	regular = "Regular"
	bold    = "Bold"
	cjk     = "CJK"
)

// A scriptFont is the file for a script. It has no bold.
type scriptFont struct {
	script language.Script
	name   string
}

// scriptFonts is also the order in which fonts are tried for a sign of no script.
var scriptFonts = []scriptFont{
	{language.Han, cjk}, {language.Hiragana, cjk}, {language.Katakana, cjk}, {language.Hangul, cjk}, {language.Bopomofo, cjk},
	{language.Arabic, "Arabic"}, {language.Armenian, "Armenian"}, {language.Bengali, "Bengali"},
	{language.Devanagari, "Devanagari"}, {language.Ethiopic, "Ethiopic"}, {language.Georgian, "Georgian"},
	{language.Gujarati, "Gujarati"}, {language.Gurmukhi, "Gurmukhi"}, {language.Hebrew, "Hebrew"},
	{language.Kannada, "Kannada"}, {language.Khmer, "Khmer"}, {language.Lao, "Lao"},
	{language.Malayalam, "Malayalam"}, {language.Myanmar, "Myanmar"}, {language.Sinhala, "Sinhala"},
	{language.Tamil, "Tamil"}, {language.Telugu, "Telugu"}, {language.Thai, "Thai"},
}

// A typeface is one unpacked font.
type typeface struct {
	*font.Face
	name string
	ttf  []byte

	// codes has a character for each glyph. It is filled when first needed.
	codes map[font.GID]rune
}

// unpack panics on a file that is not a font, as the files are part of the binary.
func unpack(name string) *typeface {
	t := &typeface{name: name}
	packed, err := files.Open("fonts/" + name + ".ttf.gz")
	var r io.Reader
	if err == nil {
		r, err = gzip.NewReader(packed)
	}
	if err == nil {
		t.ttf, err = io.ReadAll(r)
	}
	if err == nil {
		t.Face, err = font.ParseTTF(bytes.NewReader(t.ttf))
	}
	if err != nil {
		panic(fmt.Errorf("the built-in font %s: %w", name, err))
	}
	return t
}

func (t *typeface) has(r rune) bool {
	_, found := t.NominalGlyph(r)
	return found
}

// code gives the character by which the PDF library draws a glyph: one of the text
// that it stands for, if that has the glyph.
func (t *typeface) code(glyph font.GID, text []rune) rune {
	for _, r := range text {
		if nominal, found := t.NominalGlyph(r); found && nominal == glyph {
			return r
		}
	}
	if t.codes == nil {
		// A character that no font has draws the box that is glyph 0.
		t.codes = map[font.GID]rune{0: '\uFFFE'}
		for it := t.Cmap.Iter(); it.Next(); {
			if r, g := it.Char(); t.codes[g] == 0 {
				t.codes[g] = r
			}
		}
	}
	return t.codes[glyph]
}

// fonts unpacks each font when a character first needs it. They go with the
// Setter, so that a server holds none between documents.
type fonts struct {
	byName map[string]*typeface
	byFace map[*font.Face]*typeface

	// base and script are those of the text in hand.
	base   string
	script language.Script
}

func (f *fonts) named(name string) *typeface {
	if f.byName[name] == nil {
		t := unpack(name)
		f.byName[name], f.byFace[t.Face] = t, t
	}
	return f.byName[name]
}

// find gives nil if no font has r. The script's own font comes first, so that a
// word keeps its marks and signs in one font.
func (f *fonts) find(r rune, script language.Script) *typeface {
	own := slices.IndexFunc(scriptFonts, func(s scriptFont) bool { return s.script == script })
	if own >= 0 && f.named(scriptFonts[own].name).has(r) {
		return f.named(scriptFonts[own].name)
	}
	if f.named(f.base).has(r) {
		return f.named(f.base)
	}
	for _, s := range scriptFonts {
		if f.named(s.name).has(r) {
			return f.named(s.name)
		}
	}
	return nil
}

// SetScript implements shaping.FontmapScript.
func (f *fonts) SetScript(script language.Script) { f.script = script }

// ResolveFace implements shaping.Fontmap.
func (f *fonts) ResolveFace(r rune) *font.Face {
	if t := f.find(r, f.script); t != nil {
		return t.Face
	}
	return f.named(f.base).Face
}
