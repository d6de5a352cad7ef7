package mask

// KeySetting names the transaction-local setting that keyed transforms read.
const KeySetting = "gatehouse.mask_key"

// Kind is a transform's name in the policy file.
type Kind string

// The transforms.
const (
	FullRedact     Kind = "full-redact"
	NullOut        Kind = "null-out"
	ConsistentHash Kind = "consistent-hash"
	Partial        Kind = "partial"
	Generalize     Kind = "generalize"
	Pseudonymize   Kind = "pseudonymize"
	Noise          Kind = "noise"
)

// Transform is a mask with its settings. Those of other kinds are zero.
type Transform struct {
	Kind Kind

	KeepStart, KeepEnd int
	Glyph              string

	// Generalize has a Unit (year, month or day) or else a bucket's Width.
	Unit  string
	Width int

	// Shape is what a pseudonym looks like: email, name or phone.
	Shape string

	Ratio float64
}
