package tool

// A Budget bounds what one person's agents are given in a UTC day, over all their
// credentials and on every replica. It counts Result.RowsReturned, the bytes of
// Result.JSON, and those of an Error's Body. A person's own call is not counted.
//
// Once a bound is reached, the gateway denies the step with the rule "budget".
type Budget struct {
	// Name says what is read, such as a database, in at most 200 bytes. Steps that give
	// the same name share one count, and each compares it with its own bounds.
	Name string `json:"name"`

	// Zero is no bound.
	RowsPerDay  int64 `json:"rows_per_day,omitempty"`
	BytesPerDay int64 `json:"bytes_per_day,omitempty"`

	// OnlyErrors is for a step that returns no data unless it fails. It runs past the
	// bounds too, and its Error then leaves without the Body.
	OnlyErrors bool `json:"only_errors,omitempty"`
}
