package pdf

import (
	"context"
	"slices"

	"codeberg.org/go-pdf/fpdf"

	"github.com/gatehouse/gatehouse/modules/business/internal/pdf/typeset"
)

// The measures of a page, in points. Rows fill it from top to bottom, and the
// footer stands below them.
const (
	left, right = 52.0, 543.0
	top, bottom = 56.0, 776.0
	width       = right - left

	// leading is the height of a row of text, and descent the part below its baseline.
	leading, descent = 13.5, 3.8
)

// An ink is a colour as 0xRRGGBB.
type ink int

const (
	black ink = 0x1a1a1a
	grey  ink = 0x606770
	pale  ink = 0xd5d9de
	red   ink = 0xb3261e
)

func (i ink) rgb() (r, g, b int) { return int(i >> 16), int(i >> 8 & 0xff), int(i & 0xff) }

// A look is how a text is set.
type look struct {
	typeset.Style
	ink     ink
	toRight bool
}

func (l look) right() look {
	l.toRight = true
	return l
}

// A row is a strip across the page, which is never split.
type row struct {
	height float64
	texts  []placed
	rule   *rule
}

type placed struct {
	typeset.Line
	x   float64
	ink ink
}

// A rule is a line through the middle of its row, up to the right margin.
type rule struct {
	from float64
	ink  ink
}

// A block is rows that belong together.
type block []row

func space(height float64) block { return block{{height: height}} }

func ruled(from float64, colour ink) block {
	return block{{height: 7, rule: &rule{from, colour}}}
}

func (b block) height() (sum float64) {
	for _, r := range b {
		sum += r.height
	}
	return sum
}

// beside joins blocks of text that stand side by side, row by row.
func beside(blocks ...block) (joined block) {
	for _, b := range blocks {
		for i, r := range b {
			if i == len(joined) {
				joined = append(joined, row{})
			}
			joined[i].height = max(joined[i].height, r.height)
			joined[i].texts = append(joined[i].texts, r.texts...)
		}
	}
	return joined
}

// pages fills a file with rows. After an error, which the file keeps, it does nothing.
type pages struct {
	ctx    context.Context
	file   *fpdf.Fpdf
	setter *typeset.Setter

	// y is where the next row starts.
	y float64

	// heading is repeated at the top of each new page.
	heading block
}

// text wraps a text between two edges.
func (p *pages) text(text string, l look, from, to float64) (b block) {
	if p.file.SetError(p.ctx.Err()); p.file.Err() {
		return nil
	}
	for _, line := range p.setter.Wrap(text, l.Style, to-from) {
		x := from
		if l.toRight {
			x = to - line.Width
		}
		b = append(b, row{height: max(leading, l.Size*1.3), texts: []placed{{line, x, l.ink}}})
	}
	return b
}

// measure gives the width that a text needs so as not to wrap, up to that of the page.
func (p *pages) measure(text string, l look) (widest float64) {
	for _, r := range p.text(text, l, left, right) {
		widest = max(widest, r.texts[0].Width)
	}
	return widest
}

func (p *pages) newPage() {
	if p.file.PageCount() == maxPages {
		p.file.SetError(ErrTooLong)
	}
	p.file.AddPage()
	p.y = top
	p.draw(p.heading)
}

// need starts a new page unless a height fits on this one. What fits no page
// starts where it is, if there is room for a few rows.
func (p *pages) need(height float64) {
	if height > bottom-top-p.heading.height() {
		height = 5 * leading
	}
	if height > 0 && p.y+height > bottom {
		p.newPage()
	}
}

// add keeps blocks together on one page, if they fit one.
func (p *pages) add(blocks ...block) {
	all := slices.Concat(blocks...)
	p.need(all.height())
	for i, r := range all {
		if p.y+r.height > bottom {
			p.newPage()
		}
		p.draw(all[i : i+1])
	}
}

func (p *pages) draw(b block) {
	for _, r := range b {
		if p.file.Err() {
			return
		}
		if r.rule != nil {
			p.file.SetDrawColor(r.rule.ink.rgb())
			p.file.Line(r.rule.from, p.y+r.height/2, right, p.y+r.height/2)
		}
		p.y += r.height
		for _, t := range r.texts {
			// With both colours alike, the library does not set one for each piece of text.
			p.file.SetFillColor(t.ink.rgb())
			p.file.SetTextColor(t.ink.rgb())
			p.setter.Draw(t.Line, t.x, p.y-descent)
		}
	}
}
