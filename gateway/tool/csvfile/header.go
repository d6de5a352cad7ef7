package csvfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
)

// The header is looked for in this much of the file.
const (
	headBytes = 256 << 10
	HeadRows  = 50
)

// separatorLine is how Excel names the separator.
var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([,;\t|])"?[,;\t ]*(?:\r\n?|\n)`)

// A dialect is one way to split a file.
type dialect struct {
	Separator byte

	// separatorLine is the file's first line, if that names the separator.
	separatorLine string
}

// A Layout says where the header is, and how that is known.
type Layout struct {
	dialect

	// Head has the first rows that are not blank, with titles and the header.
	Head   []Row
	Header Row

	// Guessed says that no row has known headers, so Header only looks like one.
	Guessed bool

	// DataAbove is a row above the header that is too full for a title.
	DataAbove Place

	// known counts the header's different known cells.
	known int

	// trailingSeparator says that it ends every row but the header.
	trailingSeparator bool
}

// HasTitle reports whether anything stands above the header.
func (l Layout) HasTitle() bool { return len(l.above()) > 0 }

func (l Layout) above() []Row {
	return l.Head[:slices.IndexFunc(l.Head, func(r Row) bool { return r.Row == l.Header.Row })]
}

func (l Layout) below() []Row { return l.Head[len(l.above())+1:] }

// chooseLayout picks the separator and the row that give the most known headers.
// Without any, it goes by the shape of the rows.
func chooseLayout(splits []Layout, o Options) (Layout, error) {
	var named, guess Layout
	for _, split := range splits {
		candidates := split.Head
		if o.HeaderRow != 0 {
			candidates = slices.DeleteFunc(slices.Clone(candidates), func(r Row) bool { return r.Row != o.HeaderRow })
		} else if slices.ContainsFunc(candidates, func(r Row) bool { return Filled(r.Cells) > 2 }) {
			candidates = slices.DeleteFunc(slices.Clone(candidates), isCaption)
		}
		for _, row := range candidates {
			// A key has no punctuation, so "name;#" is also known if it is not split.
			splitsFurther := row.Row == named.Header.Row && len(row.Cells) > len(named.Header.Cells)
			if n := countKnown(row.Cells, o.Known); n > named.known || n == named.known && splitsFurther {
				named, named.Header, named.known = split, row, n
			}
		}
		if len(candidates) > 0 && (guess.Head == nil || isMoreRegular(split.Head, guess.Head)) {
			guess, guess.Header, guess.Guessed = split, firstLikeHeader(candidates), o.HeaderRow == 0
		}
	}
	switch {
	case guess.Head == nil:
		return Layout{}, &Error{Message: fmt.Sprintf("row %d can't be the header, as it is empty or not among the first %d rows: choose another", o.HeaderRow, HeadRows)}
	case named.known == 0, named.known == 1 && guess.Guessed && isChanceMatch(named.Header, guess):
		return guess.complete(o), nil
	}
	return named.complete(o), nil
}

// splitHead reads the head with each separator that gives any rows.
func splitHead(head []byte, o Options) (splits []Layout, err error) {
	dialects := []dialect{{Separator: ','}, {Separator: ';'}, {Separator: '\t'}}
	if m := separatorLine.FindSubmatch(head); m != nil {
		dialects = []dialect{{m[1][0], string(m[0])}}
	}
	var fault error
	for _, d := range dialects {
		rows, err := readHead(newLines(bytes.NewReader(head[len(d.separatorLine):]), d, o))
		if fault = cmp.Or(fault, err); len(rows) > 0 {
			splits = append(splits, Layout{dialect: d, Head: rows})
		}
	}
	if len(splits) == 0 {
		return nil, cmp.Or(fault, error(&Error{Message: "the CSV is empty: it needs a header line, and a line for each record"}))
	}
	return splits, nil
}

// readHead gives the rows before the first fault.
func readHead(l *lines) (rows []Row, err error) {
	for len(rows) < HeadRows {
		row, err := l.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return rows, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func countKnown(cells []string, known func(string) bool) int {
	seen := map[string]bool{}
	for _, cell := range cells {
		if cell != "" && known(cell) {
			seen[Key(cell)] = true
		}
	}
	return len(seen)
}

// complete adds what the rows around the header tell.
func (l Layout) complete(o Options) Layout {
	for _, row := range l.above() {
		// A title may be a label and its value.
		if n := Filled(row.Cells); n > 2 && n >= Filled(l.Header.Cells) && o.HeaderRow == 0 {
			l.DataAbove = cmp.Or(l.DataAbove, row.Place)
		}
	}
	// In a single row, a further cell more likely comes from a separator without quotes.
	below, width := l.below(), len(l.Header.Cells)
	l.trailingSeparator = len(below) > 1 && !slices.ContainsFunc(below, func(r Row) bool { return len(r.Cells) != width+1 || r.Cells[width] != "" })
	return l
}
