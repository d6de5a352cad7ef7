// Package redact cuts secrets out of what a server says. It finds them all before it
// replaces or cuts anything, so one that overlaps another leaves no part behind.
package redact

import (
	"strings"
)

// MinLength keeps a value such as "1", or the line "}" of a longer one, from being cut out everywhere.
const MinLength = 8

// Text returns text without the secrets.
func Text(text string, secrets []string) string {
	var found Lines
	for _, secret := range secrets {
		if len(secret) >= MinLength && strings.Contains(text, secret) {
			found.anywhere = append(found.anywhere, secret)
		}
	}
	if found.anywhere == nil {
		return text
	}
	return found.Redact(text, len(text))
}

// Lines cuts secrets out of single lines, so it knows a secret of several lines by each of them.
type Lines struct {
	anywhere []string

	// atEdges are the short lines of secrets. They count at the start or the end of a line.
	atEdges []string

	// Longest is the length of the longest line of any secret.
	Longest int
}

// InLines takes the values to cut out.
func InLines(secrets []string) (r Lines) {
	for _, secret := range secrets {
		for part := range strings.Lines(secret) {
			if part = strings.TrimSpace(part); len(part) >= MinLength {
				r.anywhere = append(r.anywhere, part)
			} else if part != "" {
				r.atEdges = append(r.atEdges, part)
			}
			r.Longest = max(r.Longest, len(part))
		}
	}
	return r
}

// Redact returns the first limit bytes of line.
func (r Lines) Redact(line string, limit int) string {
	hidden := make([]bool, len(line))
	hide := func(start int, secret string) {
		if start >= 0 && strings.HasPrefix(line[start:], secret) {
			for i := range len(secret) {
				hidden[start+i] = true
			}
		}
	}
	for _, secret := range r.anywhere {
		for from := 0; ; from++ {
			i := strings.Index(line[from:], secret)
			if i < 0 {
				break
			}
			from += i
			hide(from, secret)
		}
	}
	for _, secret := range r.atEdges {
		hide(len(line)-len(strings.TrimLeft(line, " \t")), secret)
		hide(len(strings.TrimRight(line, " \t"))-len(secret), secret)
	}

	var shown strings.Builder
	for i := range min(len(line), limit) {
		if !hidden[i] {
			shown.WriteByte(line[i])
		} else if i == 0 || !hidden[i-1] {
			shown.WriteString("[redacted]")
		}
	}
	if len(line) > limit {
		shown.WriteString("…")
	}
	return shown.String()
}
