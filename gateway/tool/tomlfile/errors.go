// Package tomlfile reports what is wrong in a module's manifest as lines of
// "FILE:LINE: cause", the form that the command line prints and the console
// matches to the text.
package tomlfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pelletier/go-toml/v2"
)

// Errors collects what is wrong in one file.
type Errors struct {
	// File is the name that each error starts with.
	File string

	found []lineError
}

type lineError struct {
	line int
	err  error
}

// Add notes a cause, formatted as by fmt.Errorf. Line 0 blames the whole file.
func (e *Errors) Add(line int, format string, args ...any) {
	at := e.File
	if line > 0 {
		at = fmt.Sprintf("%s:%d", e.File, line)
	}
	e.found = append(e.found, lineError{line, fmt.Errorf("%s: %w", at, fmt.Errorf(format, args...))})
}

// Err joins the errors in the order of their lines, each once. It is nil if
// there are none.
func (e *Errors) Err() error {
	var all []error
	seen := map[string]bool{}
	for _, found := range slices.SortedStableFunc(slices.Values(e.found), func(a, b lineError) int { return cmp.Compare(a.line, b.line) }) {
		if text := found.err.Error(); !seen[text] {
			all, seen[text] = append(all, found.err), true
		}
	}
	return errors.Join(all...)
}

// LineOf is the line that an error of go-toml's decoder blames, or else 0.
func LineOf(err error) (line int) {
	if decoding, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = decoding.Position()
	}
	return line
}
