package pdf

import (
	"slices"
	"unicode/utf8"
)

const (
	// minTextWidth is what a column of text gets before the type is made smaller.
	minTextWidth = 110.0

	// minScale is how small the type gets before figures wrap.
	minScale = 0.55
)

func (t Table) rows() int {
	if len(t) == 0 {
		return 0
	}
	return len(t[0].Cells)
}

// A grid is a table with the place of its columns.
type grid struct {
	Table

	// Column i lies between edges[i] and edges[i+1], less the gap.
	edges []float64
	scale float64
}

// grid fits a table between an edge and the right margin. Figures that need more
// room move that edge to the left.
func (p *pages) grid(t Table, from float64) grid {
	widths, shares := make([]float64, len(t)), make([]float64, len(t))
	needed, allShares := -gap, 0.0
	for i, column := range t {
		if column.Figures {
			widths[i] = p.measure(column.Heading, caption)
			for _, cell := range slices.Compact(slices.Sorted(slices.Values(column.Cells))) {
				widths[i] = max(widths[i], p.measure(cell, body))
			}
			shares[i] = 0.01 // only without a column of text does this count
		} else {
			shares[i] = textShare(column)
			widths[i] = min(minTextWidth, shares[i]*body.Size)
		}
		needed += widths[i] + gap
		allShares += shares[i]
	}
	from = max(left, min(from, right-needed))
	squeeze := min(1, (right-from)/needed)
	g := grid{Table: t, edges: []float64{from}, scale: squeeze}
	for i := range t {
		spare := max(0, right-from-needed) * shares[i] / allShares
		g.edges = append(g.edges, g.edges[i]+(widths[i]+gap)*squeeze+spare)
	}
	return g
}

// textShare weighs a column by its longest text, within bounds.
func textShare(c Column) float64 {
	longest := utf8.RuneCountInString(c.Heading)
	for _, cell := range c.Cells {
		longest = max(longest, utf8.RuneCountInString(cell))
	}
	return float64(min(max(longest, 4), 60))
}

func (p *pages) across(g grid, l look, textOf func(Column) string) (b block) {
	l.Size *= max(g.scale, minScale)
	for i, column := range g.Table {
		l.toRight = column.Figures
		b = beside(b, p.text(textOf(column), l, g.edges[i], g.edges[i+1]-gap*g.scale))
	}
	return b
}

func (p *pages) headings(g grid) block {
	return slices.Concat(p.across(g, caption, func(c Column) string { return c.Heading }), ruled(g.edges[0], grey))
}

func (p *pages) cells(g grid, row int) block {
	return p.across(g, body, func(c Column) string { return c.Cells[row] })
}

// table adds the lines and what ends them. The headings stay with the first line and
// the end with the last, so that no page has only one of those.
func (p *pages) table(t Table, end block) {
	if t.rows() == 0 {
		p.add(end)
		return
	}
	g := p.grid(t, left)
	headings := p.headings(g)
	for i := range t.rows() {
		line := slices.Concat(p.cells(g, i), ruled(left, pale))
		// The end of a line that fits no page is kept with what follows.
		var rest block
		if i == t.rows()-1 {
			line = append(line, end...)
			if cut := len(line) - len(end) - 3; line.height() > bottom-top-headings.height() && cut > 0 {
				line, rest = line[:cut], line[cut:]
			}
		}
		if i == 0 {
			p.need(headings.height() + line.height())
			p.draw(headings)
			p.heading = headings
		}
		p.add(line)
		p.add(rest)
	}
	p.heading = nil
}
