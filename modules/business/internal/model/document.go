package model

// A Document says how a record is printed.
type Document struct{}
