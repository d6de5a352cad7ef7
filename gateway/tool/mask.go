package tool

import (
	"context"
	"strings"
)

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

	// InText says that JSON[Start:End] is a part of a string or a key, without its
	// quotes, and cuts no escape in two. A space keeps the token from a word beside it.
	InText bool `json:",omitempty"`
}

// A Token is a mask token that was found in an argument.
type Token struct {
	Name string

	// Lookup says that the caller got it from a lookup field.
	Lookup bool
}

// Field is the Span.Field that gives a token of the same name.
func (t Token) Field() string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimRight(t.Name, "0123456789"), "_"))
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

// An Outbox remembers the values that a credential has sent to another system, which
// may show them in a later answer, and in another session. The Vault of an agent's
// call implements it. A recipient is any name for such a system.
type Outbox interface {
	// Sending notes that the values of restored tokens will go to the recipient. Call
	// it in Prepare. They are stored before the call is run or held.
	Sending(recipient string, tokens []Token)

	// Sent returns the values of the last 30 days. It also serves in Run, where it
	// should follow the recipient's answer, so that it covers parallel calls.
	Sent(ctx context.Context, recipient string) ([]SentValue, error)
}

// A SentValue has what it takes to make a Span of it.
type SentValue struct {
	Text, Field string
	Lookup      bool
}
