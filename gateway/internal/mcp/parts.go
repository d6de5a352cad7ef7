package mcp

import (
	"bufio"
	"io"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/gateway/tool/jsonstring"
)

const (
	// maxSpliced bounds the results that are copied into their answer. A larger one is
	// written from where it lies, and so is held once, not three times.
	maxSpliced = 256 << 10

	pieceBytes = 64 << 10
)

// A part of a reply is JSON, or else a text that is quoted as it is written.
type part struct {
	data   []byte
	quoted bool
}

// held is the memory that the reply keeps. What is quoted is also in another part.
func (r reply) held() int {
	bytes := cap(r.body)
	for _, p := range r.rest {
		if !p.quoted {
			bytes += cap(p.data)
		}
	}
	return bytes
}

// write adds end, if there is one, to the same write as a reply of one part.
func (r reply) write(w io.Writer, end string) error {
	if r.rest == nil {
		_, err := w.Write(append(r.body, end...))
		return err
	}
	out := bufio.NewWriterSize(w, pieceBytes)
	_, _ = out.Write(r.body) // Flush reports any error
	for _, p := range r.rest {
		if p.quoted {
			writeQuoted(out, p.data)
		} else {
			_, _ = out.Write(p.data)
		}
	}
	_, _ = out.WriteString(end)
	return out.Flush()
}

// writeQuoted leaves its error in out.
func writeQuoted(out *bufio.Writer, text []byte) {
	var quoted []byte
	for err := out.WriteByte('"'); err == nil && len(text) > 0; {
		end := min(len(text), pieceBytes)
		for most := end + utf8.UTFMax; end < min(most, len(text)) && !utf8.RuneStart(text[end]); {
			end++
		}
		quoted, text = jsonstring.Append(quoted[:0], text[:end]), text[end:]
		_, err = out.Write(quoted[1 : len(quoted)-1])
	}
	_ = out.WriteByte('"')
}
