// Package pdf lays out a business document, such as an invoice, on A4 pages. It is
// given plain text, and knows no model. Package typeset sets that text.
package pdf

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"codeberg.org/go-pdf/fpdf"

	"github.com/gatehouse/gatehouse/modules/business/internal/pdf/typeset"
)

// The limits of one document.
const (
	maxCharacters = 1_200_000
	maxPages      = 1000
)

// ErrTooLong is for a document past the limits.
var ErrTooLong = fmt.Errorf("a document has at most %d pages and %d characters; shorten its texts, or split the record", maxPages, maxCharacters)

// A Document is what is printed, in this order.
type Document struct {
	// Title and Number name it, as in "Invoice" and "INV-2026-00001". Marks, such
	// as "Draft", stand out on every page.
	Title, Number string
	Marks         []string

	// Sender and Recipient each start with the name.
	Sender, Recipient []Entry
	Facts             []Entry

	Lines, Taxes Table
	Totals       []Entry
	Notes        []Entry

	// Made is the file's own date.
	Made time.Time
}

// An Entry is a text, with a label unless that is empty.
type Entry struct {
	Label, Text string
	Bold        bool
}

// A Table is its columns, which have equally many cells.
type Table []Column

// A Column of Figures is as wide as they are, and aligned to the right.
type Column struct {
	Heading string
	Cells   []string
	Figures bool
}

// Name is the title with the number.
func (d Document) Name() string { return strings.TrimSpace(d.Title + " " + d.Number) }

func (d Document) characters() (n int) {
	for _, e := range slices.Concat(d.Sender, d.Recipient, d.Facts, d.Totals, d.Notes) {
		n += utf8.RuneCountInString(e.Text)
	}
	for _, column := range d.Lines {
		for _, cell := range column.Cells {
			n += utf8.RuneCountInString(cell)
		}
	}
	return n
}

// Render gives the file. It stops when ctx ends.
func Render(ctx context.Context, d Document) ([]byte, error) {
	if d.characters() > maxCharacters {
		return nil, ErrTooLong
	}
	release, err := takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()

	file := fpdf.New("P", "pt", "A4", "")
	file.SetAutoPageBreak(false, 0)
	file.SetTitle(d.Name(), true)
	file.SetCreator("Gatehouse", false)
	file.SetCreationDate(d.Made)
	file.SetModificationDate(d.Made)
	file.SetCatalogSort(true)

	p := &pages{ctx: ctx, file: file, setter: typeset.New(file)}
	p.document(d)
	var out bytes.Buffer
	err = file.Output(&out)
	return out.Bytes(), err
}
