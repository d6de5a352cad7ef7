package tool

import "context"

// A PolicyTester says what its policy would do with a statement, and changes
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
	Decision string

	// Rule and Reason are those of an agent's call. Entry is the part of the policy
	// that decides, and is the Rule too where a call has none.
	Rule, Reason, Entry string
	Tables              []string

	// Database and Profile are where it was decided. Choice says why that profile, or none, is the sender's.
	Database, Profile, Choice string

	// Filtered says that it reaches only some rows, and Attributes has those that its sender needs.
	Filtered   bool
	Attributes []string

	// Budgeted says that a spent budget would deny it, which is not checked.
	Budgeted bool

	// TextOnly says that the database's catalog could not be read.
	TextOnly bool

	// Failure is the error that a call would get now, though the policy lets it through.
	Failure string

	// Effect says what a write would change. Doubt says what only a real call can show.
	Effect, Doubt string

	// Writes, Untrusted and Secret are those of the call's Step.
	Writes    bool
	Untrusted string
	Secret    string

	// Logged is the statement as the audit log may keep it.
	Logged string
}

// Judge is another name for PolicyTester.
//
// Deprecated: Use PolicyTester.
type Judge = PolicyTester

// Trial is another name for Verdict.
//
// Deprecated: Use Verdict.
type Trial = Verdict
