package syntax

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Edit replaces the bytes from Start to End of a statement's text.
type Edit struct {
	Start, End int
	Text       string
}

// Edited is a text with edits that don't overlap.
type Edited struct {
	text  string
	edits []Edit
	// before, if set, is how text was made.
	before *Edited
}

// Edit sorts edits in place. Insertions at one place keep their order, and come
// before a replacement that starts there.
func (s *Statement) Edit(edits []Edit) Edited {
	sortEdits(edits)
	return Edited{s.Text, edits, s.respelling}
}

func sortEdits(edits []Edit) {
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End)) })
}

// Unwrapping returns the edits that take away any semicolon around the statement.
func (s *Statement) Unwrapping() []Edit { return []Edit{{0, s.start, ""}, {s.end, len(s.Text), ""}} }

// String returns the new text.
func (e Edited) String() string {
	if len(e.edits) == 0 {
		return e.text
	}
	parts, copied := make([]string, 0, 2*len(e.edits)+1), 0
	for _, edit := range e.edits {
		parts, copied = append(parts, e.text[copied:edit.Start], edit.Text), edit.End
	}
	return strings.Join(append(parts, e.text[copied:]), "")
}

// Position turns a position in the new text into one in the text that was sent. Both count
// characters from 1, as Postgres does. One inside an edit becomes its start.
func (e Edited) Position(position int) int {
	if e.before != nil {
		return e.before.Position(Edited{text: e.text, edits: e.edits}.Position(position))
	}
	old, copied := 0, 0
	for _, edit := range e.edits {
		kept, added := utf8.RuneCountInString(e.text[copied:edit.Start]), utf8.RuneCountInString(edit.Text)
		if position <= kept {
			break
		} else if position <= kept+added {
			return old + kept + 1
		}
		position -= kept + added
		old, copied = old+kept+utf8.RuneCountInString(e.text[edit.Start:edit.End]), edit.End
	}
	return old + position
}
