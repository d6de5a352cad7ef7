package tool

import "context"

// A PolicyTester says what its policy would do with a statement, and runs
// nothing. Of its errors, a person may read an *Error.
type PolicyTester interface {
	// Databases is empty if none is set up.
	Databases(ctx context.Context) ([]string, error)

	// Try decides as if a caller that may write had sent the statement.
	Try(ctx context.Context, database, statement string) (Verdict, error)
}

// A Verdict is a PolicyTester's answer.
type Verdict struct {
	// Decision is allow, hold or deny.
	Decision     string
	Rule, Reason string
	Tables       []string

	// TextOnly says that the database's catalog could not be read.
	TextOnly bool
}

// Judge is another name for PolicyTester.
//
// Deprecated: Use PolicyTester.
type Judge = PolicyTester

// Trial is another name for Verdict.
//
// Deprecated: Use Verdict.
type Trial = Verdict
