package child

import "strings"

// minPart keeps a short line of a secret, such as "}", from being cut out everywhere.
const minPart = 8

// A redactor cuts secrets out of single lines, so it knows a secret of several lines by each of them.
type redactor struct {
	anywhere []string

	// atEdges are the short lines of secrets. They count at the start or the end of a line.
	atEdges []string

	longest int
}

func newRedactor(secrets []string) (r redactor) {
	for _, secret := range secrets {
		for part := range strings.Lines(secret) {
			if part = strings.TrimSpace(part); len(part) >= minPart {
				r.anywhere = append(r.anywhere, part)
			} else if part != "" {
				r.atEdges = append(r.atEdges, part)
			}
			r.longest = max(r.longest, len(part))
		}
	}
	return r
}

// redact returns the first limit bytes of line. It finds every secret before it
// replaces or cuts anything, so that neither leaves a part of one behind.
func (r redactor) redact(line string, limit int) string {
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
