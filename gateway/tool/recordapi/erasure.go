package recordapi

// An Erasure tells a person what an action would erase. Each item is a sentence, with a
// count of records and none of their values.
type Erasure struct {
	Erased []string `json:"erased"`

	// Kept has what a module says must stay, and why.
	Kept []string `json:"kept"`

	// Untouched has what may hold the person, and that no module has a rule for.
	Untouched []string `json:"untouched"`

	// Shown identifies the records. An action that is given it as erasure__shown runs only
	// if they are still the same.
	Shown string `json:"shown"`
}
