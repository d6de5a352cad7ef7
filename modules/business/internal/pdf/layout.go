package pdf

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/business/internal/pdf/typeset"
)

const (
	// middle is where the title and the facts start, and gap what parts two columns.
	middle = 322.0
	gap    = 14.0

	// sectionSpace parts the sections.
	sectionSpace = 22.0
)

var (
	body    = look{Style: typeset.Style{Size: 9.5}, ink: black}
	strong  = look{Style: typeset.Style{Size: 9.5, Bold: true}, ink: black}
	label   = look{Style: typeset.Style{Size: 9.5}, ink: grey}
	caption = look{Style: typeset.Style{Size: 8.5, Bold: true}, ink: grey}
	name    = look{Style: typeset.Style{Size: 11, Bold: true}, ink: black}
	title   = look{Style: typeset.Style{Size: 21, Bold: true}, ink: black}
	mark    = look{Style: typeset.Style{Size: 13, Bold: true}, ink: red}
	small   = look{Style: typeset.Style{Size: 8}, ink: grey}
)

func (e Entry) look() look {
	if e.Bold {
		return strong
	}
	return body
}

func (p *pages) document(d Document) {
	p.file.SetLineWidth(0.6)
	p.newPage()
	marks := strings.ToUpper(strings.Join(d.Marks, " · "))
	p.abreast(p.party(d.Sender), slices.Concat(
		p.text(d.Title, title.right(), middle-gap, right), space(3),
		p.text(d.Number, name.right(), middle-gap, right), space(3),
		p.text(marks, mark.right(), middle-gap, right),
	))
	p.y += sectionSpace + leading
	recipient := p.party(d.Recipient)
	if len(recipient) > 0 {
		recipient = slices.Concat(p.text("To", caption, left, middle), recipient)
	}
	p.abreast(recipient, p.pairs(d.Facts, middle))
	p.y += sectionSpace
	p.table(d.Lines, p.sums(d))
	for _, note := range d.Notes {
		p.y += leading
		p.add(p.text(note.Label, caption, left, right), p.text(note.Text, note.look(), left, right))
	}
	p.footers(d.Name(), marks)
}

// abreast adds two blocks side by side. Their rows line up only if they need several pages.
func (p *pages) abreast(a, b block) {
	start, height := p.y, max(a.height(), b.height())
	if start+height > bottom {
		p.add(beside(a, b))
		return
	}
	p.draw(a)
	p.y = start
	p.draw(b)
	p.y = start + height
}

func (p *pages) party(entries []Entry) (b block) {
	for i, e := range entries {
		l, text := e.look(), e.Text
		if e.Label != "" {
			text = e.Label + ": " + text
		} else if i == 0 {
			l = name
		}
		b = append(b, p.text(text, l, left, middle-2*gap)...)
	}
	return b
}

// pairs sets labels from an edge, and their texts against the right margin.
func (p *pages) pairs(entries []Entry, from float64) (b block) {
	for _, e := range entries {
		l := label
		if e.Bold {
			l = strong
		}
		split := from + min(p.measure(e.Label, l), (right-from)/2)
		b = append(b, beside(p.text(e.Label, l, from, split), p.text(e.Text, e.look().right(), split+gap, right))...)
	}
	return b
}

// sums is the tax by rate above the totals, on the right.
func (p *pages) sums(d Document) (b block) {
	from := middle
	for _, e := range d.Totals {
		from = max(left, min(from, right-2*(p.measure(e.Text, strong)+gap)))
	}
	if d.Taxes.rows() > 0 {
		g := p.grid(d.Taxes, from)
		b = slices.Concat(space(leading), p.headings(g))
		for i := range d.Taxes.rows() {
			b = append(b, p.cells(g, i)...)
		}
		b = append(b, ruled(g.edges[0], pale)...)
	}
	for i, e := range d.Totals {
		if i == 0 || !e.Bold {
			b = append(b, space(3)...)
		} else {
			b = append(b, ruled(from, black)...)
		}
		b = append(b, p.pairs(d.Totals[i:i+1], from)...)
	}
	return b
}

// footers comes last, when the pages can be counted.
func (p *pages) footers(name, marks string) {
	const numberWidth = 80
	warning := small
	warning.ink, warning.Bold = red, true
	named := p.text(name, small, left, middle)
	marked := p.text(marks, warning, middle+gap, right-numberWidth)
	count := p.file.PageCount()
	for page := 1; page <= count; page++ {
		p.file.SetPage(page)
		p.y = bottom + leading
		footer := beside(named, marked, p.text(fmt.Sprintf("Page %d of %d", page, count), small.right(), right-numberWidth, right))
		// The first page has the whole of an overlong name.
		p.draw(footer[:min(len(footer), 2)])
	}
}
