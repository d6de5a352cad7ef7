package csvfile

import (
	"encoding/csv"
	"errors"
	"io"
	"strings"
	"unicode/utf8"
)

// maxRowBytes keeps a quote that is never closed from filling the memory.
const maxRowBytes = 4 << 20

// lines splits the text after any sep= line into rows.
type lines struct {
	csv *csv.Reader

	// skipped counts the lines before the text, and breaks those inside its cells so far.
	skipped, breaks int

	// decoded says that a decoder has put U+FFFD in place of invalid bytes.
	decoded bool
}

func newLines(text io.ByteReader, d dialect, o Options) *lines {
	l := &lines{decoded: o.Encoding != ""}
	if d.separatorLine != "" {
		l.skipped = 1
	}
	l.csv = csv.NewReader(&normalizer{text: text, separator: d.Separator, at: Place{1 + l.skipped, 1}})
	l.csv.Comma, l.csv.FieldsPerRecord = rune(d.Separator), -1
	l.csv.LazyQuotes = true // for 12" pizza; the normalizer refuses the harmful cases
	return l
}

// next gives the next row that is not blank.
func (l *lines) next() (row Row, err error) {
	for Filled(row.Cells) == 0 {
		if row.Cells, err = l.csv.Read(); err != nil {
			return Row{}, err
		}
		line, _ := l.csv.FieldPos(0)
		row.Place = Place{line + l.skipped, line - l.breaks}
		for i, cell := range row.Cells {
			if !utf8.ValidString(cell) || strings.ContainsRune(cell, 0) || l.decoded && strings.ContainsRune(cell, utf8.RuneError) {
				return Row{}, &Error{Place: row.Place, Message: "some bytes are not text in this encoding: save the file as CSV in UTF-8, or name its encoding, as in --encoding windows-1252"}
			}
			l.breaks += strings.Count(cell, "\n")
			row.Cells[i] = unguard(strings.TrimSpace(cell))
		}
	}
	return row, nil
}

// A normalizer gives encoding/csv the dialect that it knows: lines end in \n, and no
// space stands around a quoted cell. It refuses the quotes with which a lenient
// reader would join rows.
type normalizer struct {
	text      io.ByteReader
	separator byte

	cellState cellState
	afterCR   bool
	err       error

	// opened is where the last opening quote stands. size counts the row's bytes.
	at, opened Place
	size       int
}

// cellState is where a byte stands in its cell.
type cellState int

const (
	atStart cellState = iota
	inBare
	inQuotes
	atQuote // which closes the cell, unless another follows
	pastQuotes
)

func (t *normalizer) Read(p []byte) (n int, err error) {
	for n < len(p) && t.err == nil {
		b, err := t.text.ReadByte()
		if err != nil {
			if t.err = err; errors.Is(err, io.EOF) && t.cellState == inQuotes {
				t.err = &Error{Place: t.opened, Message: `a quote is never closed: close it, and write a quote inside a cell as ""`}
			}
			break
		}
		second := t.afterCR && b == '\n'
		if t.afterCR = b == '\r'; t.afterCR {
			b = '\n'
		}
		if !second && t.keep(b) {
			p[n] = b
			n++
		}
	}
	return n, t.err
}

// keep moves past b, and reports whether it belongs to the normalized text.
func (t *normalizer) keep(b byte) bool {
	if t.size++; t.size > maxRowBytes {
		t.err = &Error{Place: t.at, Message: "a row is longer than 4 MiB: look above for a quote that is not closed"}
		return false
	}
	if b == '\n' {
		t.at.Line++
	}
	switch {
	case t.cellState == inQuotes:
		if b == '"' {
			t.cellState = atQuote
		}
	case b == '\n':
		t.cellState, t.size = atStart, 0
		t.at.Row++
	case b == t.separator:
		t.cellState = atStart
	case t.cellState == inBare:
	case b == ' ', b == '\t':
		if t.cellState == atQuote {
			t.cellState = pastQuotes
		}
		return false
	case b == '"' && t.cellState == atQuote:
		t.cellState = inQuotes
	case b == '"' && t.cellState == atStart:
		t.cellState, t.opened = inQuotes, t.at
	case t.cellState == atStart:
		t.cellState = inBare
	default:
		t.err = &Error{Place: t.opened, Message: `a quoted cell goes on after its closing quote: put quotes around the whole cell, and write a quote inside it as ""`}
		return false
	}
	return true
}
