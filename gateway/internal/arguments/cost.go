package arguments

import "bytes"

const (
	// textCopies are the decoded value, the audit row, and what a provider sends on.
	textCopies = 4

	// valueBytes is mostly for the error that the validator may make of each value.
	valueBytes = 256

	// keptValueBytes is a value's place in its list or object, and in a provider's copy.
	keptValueBytes = 96

	// objectBytes is the smallest map that has a member.
	objectBytes = 384

	// maxCost is more than any 1 MiB takes. Only a text that begins as JSON is counted past it.
	maxCost = 152 << 20
)

// Cost estimates the memory that arguments take until a provider has prepared its step,
// without decoding them. A text counts as JSON if a repair or a provider could read it so.
func Cost(raw []byte) int {
	cost := textCopies * len(raw)
	var marks [256]int32
	for i := 0; i < len(raw); i++ {
		if raw[i] != '"' {
			marks[raw[i]]++
			continue
		}
		text := textAt(raw[i+1:])
		if i += len(text) + 1; mayBeJSON(text) {
			for _, b := range text {
				marks[b]++
			}
		}
	}
	return min(maxCost, cost+valueBytes*int(marks[',']+marks['[']/4)+objectBytes*int(min(marks['{'], marks[':'])))
}

// textAt is raw up to the quote that ends a text.
func textAt(raw []byte) []byte {
	for i := 0; i < len(raw); i++ {
		switch raw[i] {
		case '\\':
			i++
		case '"':
			return raw[:i]
		}
	}
	return raw
}

// mayBeJSON takes a text with its escapes, which may stand for a bracket or for white space.
func mayBeJSON(text []byte) bool {
	text = bytes.TrimLeft(text, " ")
	return len(text) > 0 && (text[0] == '[' || text[0] == '{' || text[0] == '\\')
}

// Kept estimates what a call holds of its arguments while it runs: args, as they were
// accepted, and the copies of raw.
func Kept(raw []byte, args map[string]any) int { return textCopies*len(raw) + keptBytes(args) }

func keptBytes(value any) int {
	kept := keptValueBytes
	switch value := value.(type) {
	case map[string]any:
		if len(value) > 0 {
			kept += objectBytes
		}
		for _, member := range value {
			kept += keptBytes(member)
		}
	case []any:
		for _, item := range value {
			kept += keptBytes(item)
		}
	}
	return kept
}
