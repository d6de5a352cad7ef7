package model

// A Report is a named grouping of records.
type Report struct{}
