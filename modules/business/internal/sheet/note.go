package sheet

import (
	"regexp"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
)

// A noteVerdict says how much a row is like a title or a footer.
type noteVerdict int

const (
	noNote noteVerdict = iota

	// loneCell is a record that deserves a word.
	loneCell
	mayBeNote
)

// noteWording finds what programs and people write under a table, or between its parts.
var noteWording = regexp.MustCompile(`(?i)^(?:[#*©] |//|[-=_*]{3})|:$|^[^\pL\pN]+$` +
	`|^\(?\d+ (?:rows?|records?|items?|entries|results?|lines?)(?: \w+ed| found| in total| total)?\)?\.?$|^page \d+(?: ?(?:of|/) ?\d+)?$` +
	`|^(?:exported|generated|printed|created|updated|downloaded|report (?:generated|created|run))(?::| (?:on|at|by|from|with)\b| \d)` +
	`|^(?:source|notes?|count|rows|records|date):|^end of (?:the )?(?:report|list|file|data|export)|^copyright (?:©|\(c\)|\d)`)

// gaps knows whether blank rows mean anything in a file.
type gaps struct {
	last int
	seen bool
}

// firstBefore reports whether the file's first blank row below the header stands above this one.
func (g *gaps) firstBefore(row int) bool {
	first := row > g.last+1 && !g.seen
	g.last, g.seen = row, g.seen || first
	return first
}

// judgeNote is for a row with a single cell in a wider table. One that has a cell
// for every column is a record, whatever its words.
func (r *Reader) judgeNote(row csvfile.Row) noteVerdict {
	apart := r.gaps.firstBefore(row.Row)
	if len(r.columns) < 2 || csvfile.Filled(row.Cells) != 1 {
		return noNote
	}
	text := strings.Join(row.Cells, "")
	switch worded := row.Cells[0] != "" && (noteWording.MatchString(text) || hasTotalWord(text) && strings.Contains(text, ":")); {
	case worded && len(row.Cells) >= len(r.columns):
		return loneCell
	case worded:
		return mayBeNote
	case len(row.Cells) > 1:
		return noNote
	case apart && len(strings.Fields(text)) > 2,
		hasTotalWord(text) && strings.ContainsAny(text, "0123456789"),
		r.File.Sheet == "" && r.hasOtherSeparator(text):
		return mayBeNote
	}
	return loneCell
}

func (r *Reader) hasOtherSeparator(text string) bool {
	return strings.ContainsAny(text, strings.ReplaceAll(";\t", string(r.File.Separator), "")) ||
		r.File.Separator != ',' && strings.Count(text, ",") > strings.Count(text, ", ")
}
