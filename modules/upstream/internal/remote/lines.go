package remote

import (
	"bufio"
	"errors"
)

const maxOutlineBytes = 4 << 10

// readLine returns the next line of a server's stdout. Of one that passes
// MaxAnswerBytes it keeps only the outline, which tells whose answer it was.
func readLine(from *bufio.Reader) (line []byte, oversized bool, err error) {
	var short outline
	for {
		part, err := from.ReadSlice('\n')
		if oversized {
			short.add(part)
		} else if line = append(line, part...); len(line) > MaxAnswerBytes+len("\n") {
			short.add(line)
			line, oversized = nil, true
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case oversized:
			return short.text, true, err
		default:
			return line, false, err
		}
	}
}

// An outline is a JSON object with the objects and lists in it emptied. A decoder
// would hold each string whole, and the id may come last, as from the TypeScript SDK.
type outline struct {
	text              []byte
	depth             int
	inString, escaped bool
}

func (o *outline) add(part []byte) {
	for _, b := range part {
		before := o.depth
		switch {
		case o.escaped:
			o.escaped = false
		case b == '"':
			o.inString = !o.inString
		case o.inString:
			o.escaped = b == '\\'
		case b == '{' || b == '[':
			o.depth++
		case b == '}' || b == ']':
			o.depth--
		}
		if min(before, o.depth) <= 1 && len(o.text) < maxOutlineBytes {
			o.text = append(o.text, b)
		}
	}
}
