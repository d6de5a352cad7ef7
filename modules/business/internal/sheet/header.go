package sheet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
)

// The header is looked for in this much of the sheet.
const (
	headBytes = 256 << 10
	headRows  = 50
)

// separatorLine is how Excel names the separator.
var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([,;\t|])"?[,;\t ]*[\r\n]`)

// A layout is one way to read the head of a sheet.
type layout struct {
	separator byte

	// line is the header's, which has named cells that name a column.
	line, named int

	// titles counts the rows above the header. dataAbove is the line of one that
	// is too full for a title.
	titles, dataAbove int

	width int
}

// findHeader picks the separator and the row that name the most columns.
func findHeader(head []byte, known *names, o Options) (layout, error) {
	separators, skip := []byte(",;\t"), 0
	if m := separatorLine.FindSubmatch(head); m != nil {
		separators, skip = m[1], 1
	}
	var best layout
	var fault error
	broken, empty := 0, true
	for _, separator := range separators {
		rows, err := readHead(newLines(bytes.NewReader(head), separator, o), skip)
		if err != nil {
			broken, fault = broken+1, cmp.Or(fault, err)
		}
		empty = empty && len(rows) == 0
		if l := bestLayout(rows, known); l.named > best.named {
			best, best.separator = l, separator
		}
	}
	switch {
	case best.dataAbove > 0:
		return best, &Error{best.dataAbove, fmt.Sprintf("this looks like data, but the header is below it, on line %d: remove the line, or move it", best.line)}
	case best.named > 0:
		return best, nil
	case broken == len(separators):
		return best, fault
	case empty:
		return best, &Error{Message: "the CSV is empty: it needs a header line, and a line for each record"}
	}
	return best, &Error{Message: fmt.Sprintf("no header was found: none of the first %d rows names a field between commas, semicolons or tabs. The fields are %s. Add a header line, or %s",
		headRows, known.list, o.Advice.Columns)}
}

type headRow struct {
	line  int
	cells []string
}

// readHead gives the rows before the first fault, but for those up to line skip.
func readHead(l *lines, skip int) (rows []headRow, err error) {
	for len(rows) < headRows {
		cells, line, err := l.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return rows, err
		}
		if line > skip {
			rows = append(rows, headRow{line, cells})
		}
	}
	return rows, nil
}

func bestLayout(rows []headRow, known *names) (l layout) {
	for i, row := range rows {
		if n := known.count(row.cells); n > l.named {
			l = layout{line: row.line, named: n, titles: i, width: len(row.cells)}
		}
	}
	if l.named == 0 {
		return l
	}
	above, header, below := rows[:l.titles], rows[l.titles], rows[l.titles+1:]
	for _, row := range above {
		// A title may be a label and its value.
		if n := filled(row.cells); n > 2 && n >= filled(header.cells) {
			l.dataAbove = cmp.Or(l.dataAbove, row.line)
		}
	}
	// Some programs end every row but the header with a separator. In a single
	// row, a further cell more likely comes from a separator without quotes.
	if len(below) > 1 && !slices.ContainsFunc(below, func(r headRow) bool { return len(r.cells) != l.width+1 || r.cells[l.width] != "" }) {
		l.width++
	}
	return l
}
