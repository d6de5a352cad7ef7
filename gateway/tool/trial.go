package tool

import "context"

// A Judge says what its policy would do with a statement, and runs nothing. Of
// its errors, a person may read an *Error.
type Judge interface {
	// Databases is empty if none is set up.
	Databases(ctx context.Context) ([]string, error)

	// Try judges as if a caller that may write had sent the statement.
	Try(ctx context.Context, database, statement string) (Trial, error)
}

// A Trial is a Judge's verdict.
type Trial struct {
	// Decision is allow, hold or deny.
	Decision     string
	Rule, Reason string
	Tables       []string

	// TextOnly says that the database's catalog could not be read.
	TextOnly bool
}
