package arguments

import "bytes"

const (
	// textCopies are the decoded value, the audit row, and what a provider sends on.
	textCopies = 4

	// valueBytes is mostly for the error that the validator may make of each value.
	valueBytes = 256

	// objectBytes is the smallest map that has a member.
	objectBytes = 384

	// maxCost is more than any 1 MiB takes. Only commas in a text are counted past it.
	maxCost = 152 << 20
)

// Cost estimates the memory that arguments take on their way to a provider, without
// decoding them. It counts punctuation in texts too, as a repair may read one as JSON,
// and a provider as SQL or CSV.
func Cost(raw []byte) int {
	count := func(mark byte) int { return bytes.Count(raw, []byte{mark}) }
	return min(maxCost, textCopies*len(raw)+valueBytes*(count(',')+count('[')/4)+objectBytes*min(count('{'), count(':')))
}
