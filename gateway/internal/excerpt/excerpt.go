// Package excerpt bounds the audit rows of a denied call, which anyone with a token can
// have written. Of what is too long it keeps the start, the length and a hash.
package excerpt

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxMember bounds the JSON of each member of a payload.
	maxMember = 4 << 10

	// maxMembers bounds them together, with their names and their Cuts.
	maxMembers = 12 << 10

	// maxStart bounds Cut.Start, and a member's name.
	maxStart = 256

	// member holds the Cuts in a payload. No argument of a built-in tool can have its name.
	member = "_cut"

	// Whole names the Cut of a payload that lost whole members.
	Whole = "*"
)

// A Cut stands for a text, or for the JSON of any other value.
type Cut struct {
	Bytes  int    `json:"bytes"`
	SHA256 string `json:"sha256"`

	// Start is for a value that is no text, as its first item may be too long to keep.
	Start string `json:"start,omitempty"`
}

// Cuts are by the name of what was cut.
type Cuts map[string]Cut

// In returns the Cuts of a payload, if it has any.
func In(payload []byte) Cuts {
	var found struct {
		Cuts Cuts `json:"_cut"`
	}
	if bytes.Contains(payload, []byte(member)) {
		_ = json.Unmarshal(payload, &found) // an edited payload has none
	}
	return found.Cuts
}

func cutOf(whole []byte) Cut {
	sum := sha256.Sum256(whole)
	return Cut{Bytes: len(whole), SHA256: hex.EncodeToString(sum[:])}
}

// Text returns a text, or its start, which it then notes under name.
func (cuts Cuts) Text(name, text string) string {
	start := startOf(text, maxMember)
	if len(start) < len(text) {
		cuts[name] = cutOf([]byte(text))
	}
	return start
}

// startOf returns whole characters, whose JSON has at most so many bytes.
func startOf(text string, room int) string {
	for i, r := range text {
		switch {
		case r < ' ':
			room -= len(`\u0000`)
		case r == '"', r == '\\':
			room -= len(`\"`)
		default:
			room -= utf8.RuneLen(r)
		}
		if room < 0 {
			return text[:i]
		}
	}
	return text
}

// Payload bounds a JSON object, and adds the Cuts to it. Each member that stays keeps its
// type. A payload that is short, with no Cuts beside it, stays as it is.
func (cuts Cuts) Payload(payload []byte) []byte {
	if len(payload) <= maxMember && len(cuts) == 0 {
		return payload
	}
	kept, whole := cuts.members(payload)
	if !whole {
		cuts[Whole] = cutOf(payload)
	}
	if len(cuts) == 0 {
		return append(bytes.TrimSuffix(kept, []byte(",")), '}')
	}
	notes, _ := json.Marshal(cuts) // they have only text and numbers
	return fmt.Appendf(kept, `%q:%s}`, member, notes)
}

// members returns an open object, in which a comma follows each member.
func (cuts Cuts) members(payload []byte) (kept []byte, whole bool) {
	kept = []byte("{")
	decoder := newDecoder(payload)
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return kept, false
	}
	for decoder.PeekKind() != '}' {
		token, err := decoder.ReadToken()
		if err != nil {
			return kept, false
		}
		name := token.String()
		value, err := decoder.ReadValue()
		if err != nil || len(name) > maxStart || name == member || len(kept)+len(cuts)*2*maxStart > maxMembers-maxMember {
			return kept, false
		}
		kept = append(cuts.appendValue(append(quote(kept, name), ':'), name, value), ',')
	}
	return kept, true
}

func (cuts Cuts) appendValue(b []byte, name string, value jsontext.Value) []byte {
	if len(value) <= maxMember {
		return append(b, value...)
	}
	if value.Kind() == '"' {
		text, _ := jsontext.AppendUnquote(nil, value) // it reports only what it replaces
		return quote(b, cuts.Text(name, string(text)))
	}
	cut := cutOf(value)
	cut.Start = startOf(string(value[:maxStart+utf8.UTFMax]), maxStart)
	switch cuts[name] = cut; value.Kind() {
	case '[':
		return appendFirstItems(b, value)
	case '{':
		return append(b, "{}"...)
	default:
		return append(b, "null"...)
	}
}

func appendFirstItems(b []byte, list jsontext.Value) []byte {
	decoder, end := newDecoder(list), len("[")
	for _, err := decoder.ReadToken(); err == nil && decoder.PeekKind() != ']'; {
		if _, err = decoder.ReadValue(); err != nil || decoder.InputOffset() >= maxMember {
			break
		}
		end = int(decoder.InputOffset())
	}
	return append(append(b, list[:end]...), ']')
}

func newDecoder(text []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func quote(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // it reports only what it replaces
	return b
}
