package model

// An Erasure says what erasing a record does to others.
type Erasure struct{}
