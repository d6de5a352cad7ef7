package tool

import (
	"cmp"
	"strings"
)

// A Problem is one reason for a refusal, so that a form can mark its field.
type Problem struct {
	// Field is a path in the arguments, such as "lines.0.quantity", or empty.
	Field, Message string

	// Label and Plain stand for Field and Message on a page. They name no tool,
	// argument or id. Plain is empty if Message suits people too.
	Label, Plain string

	// Table names the one whose rows a conflict may quote, for a Screen.
	Table string
}

// ForPeople words problems for a page.
func ForPeople(problems ...Problem) string {
	parts := make([]string, len(problems))
	for i, p := range problems {
		parts[i] = strings.TrimSpace(p.Label + " " + cmp.Or(p.Plain, p.Message))
	}
	return strings.Join(parts, "; ")
}
