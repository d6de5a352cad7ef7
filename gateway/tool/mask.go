package tool

import "context"

// A Span is a personal value in a result: JSON[Start:End] is one JSON string,
// number or boolean. A masked caller gets a token such as "NAME_1" instead.
type Span struct {
	Start, End int

	// Field gives a new token its name. It matches ^[a-z][a-z0-9_]*$.
	Field string

	// Lookup says that the field can be searched by its clear value.
	Lookup bool

	// Hidden, if set, is the value, and the JSON has only a stand-in that anyone may
	// read. Every agent then gets a token, also one that holds UnmaskedGroup.
	Hidden *string `json:",omitempty"`
}

// A Token is a mask token that was found in an argument.
type Token struct {
	Name string

	// Lookup says that the caller got it from a lookup field.
	Lookup bool
}

// A Vault knows the tokens that were issued to a caller.
type Vault interface {
	// Restore puts values in place of the tokens in text, and lists those
	// tokens. What only looks like one stays as it is. A token of a vault that
	// has ended is an *Error.
	//
	// The provider must keep a restored value from where the caller could read
	// it: a clear field, an error, the audit log.
	Restore(ctx context.Context, text string) (restored string, tokens []Token, err error)
}
