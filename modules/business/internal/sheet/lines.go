package sheet

import (
	"encoding/csv"
	"errors"
	"io"
	"strings"
	"unicode/utf8"
)

// maxRowBytes keeps a quote that is never closed from filling the memory.
const maxRowBytes = 4 << 20

// lines splits text into rows of trimmed cells.
type lines struct {
	csv *csv.Reader

	// decoded says that a decoder has put U+FFFD in place of invalid bytes.
	decoded bool
}

func newLines(text io.ByteReader, separator byte, o Options) *lines {
	r := csv.NewReader(&normalizer{text: text, separator: separator, line: 1})
	r.Comma, r.FieldsPerRecord = rune(separator), -1
	r.LazyQuotes = true // for 12" pizza; the normalizer refuses the harmful cases
	return &lines{csv: r, decoded: o.Encoding != ""}
}

// next gives the next row that is not blank, and the line that it starts on.
func (l *lines) next() (cells []string, line int, err error) {
	for filled(cells) == 0 {
		if cells, err = l.csv.Read(); err != nil {
			return nil, 0, err
		}
		line, _ = l.csv.FieldPos(0)
		for i, cell := range cells {
			if !utf8.ValidString(cell) || strings.ContainsRune(cell, 0) || l.decoded && strings.ContainsRune(cell, utf8.RuneError) {
				return nil, 0, &Error{line, "some bytes are not text in this encoding: save the file as CSV in UTF-8, or name its encoding, as in --encoding windows-1252"}
			}
			cells[i] = strings.TrimSpace(cell)
		}
	}
	return cells, line, nil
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

	// opened is the line of the last opening quote, and size that of the row.
	line, opened, size int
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
				t.err = &Error{t.opened, `a quote is never closed: close it, and write a quote inside a cell as ""`}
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
		t.err = &Error{t.line, "a row is longer than 4 MiB: look above for a quote that is not closed"}
		return false
	}
	if b == '\n' {
		t.line++
	}
	switch {
	case t.cellState == inQuotes:
		if b == '"' {
			t.cellState = atQuote
		}
	case b == '\n':
		t.cellState, t.size = atStart, 0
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
		t.cellState, t.opened = inQuotes, t.line
	case t.cellState == atStart:
		t.cellState = inBare
	default:
		t.err = &Error{t.opened, `a quoted cell goes on after its closing quote: put quotes around the whole cell, and write a quote inside it as ""`}
		return false
	}
	return true
}
