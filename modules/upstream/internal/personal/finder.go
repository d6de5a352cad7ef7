// Package personal finds the personal values in a server's answer: those of named
// fields, and known values wherever and however they are spelled. It does no I/O.
package personal

import (
	"cmp"
	"slices"
)

// A Value is to become a token.
type Value struct {
	// Text is the value. Field and Lookup are as in a tool.Span.
	Text, Field string
	Lookup      bool

	// Token is set if the call that is being answered restored the value.
	Token string

	// Joined says that the agent sent it as a part of a word or a number. It then
	// counts as such a part too, or the agent could read it there.
	Joined bool
}

// A Match is a value's place in a JSON document. It lies within a string or a key,
// and cuts no escape in two, unless it is a whole number or boolean.
type Match struct {
	Start, End int
	Value      *Value

	// Quote goes on both sides of what replaces a number or a boolean. It is escaped
	// if that is in JSON within a string.
	Quote string
}

// A Finder serves one answer. Learn from each of its documents, then Find in each.
type Finder struct {
	fields []field
	values []*Value

	// known has the values that were sent, by their spelling, if there are fields.
	known map[string]*Value

	// members are the keys of the objects that have a named field, or lead to one.
	// Those are the server's own words, whatever a field holds, unless they were sent to it.
	members map[string]bool

	// index is nil until the first Find.
	index    *index
	metField bool
}

// NewFinder takes each field as the keys that lead to it. Of the known values that
// differ only in case, the first counts.
func NewFinder(fields [][]string, known []Value) *Finder {
	f := &Finder{known: map[string]*Value{}, members: map[string]bool{}}
	for _, keys := range fields {
		f.fields = append(f.fields, newField(keys))
	}
	for i := range known {
		value := &known[i]
		f.values = append(f.values, value)
		if len(fields) == 0 {
			continue
		}
		if spelled := spelling(value.Text); f.known[spelled] == nil {
			f.known[spelled] = value
		}
	}
	return f
}

// Learn returns the values of a document's named fields, and has Find look for them everywhere.
func (f *Finder) Learn(document string) ([]Match, error) {
	matches, err := f.inDocument(document)
	for _, m := range matches {
		f.values = append(f.values, m.Value)
	}
	return matches, err
}

// MetField reports whether a document had a named field, if only an empty one, or
// null or an empty list on the way to it.
func (f *Finder) MetField() bool { return f.metField }

// Find returns a document's matches in order. They don't overlap.
func (f *Finder) Find(document string) ([]Match, error) {
	if f.index == nil {
		f.index = newIndex(f.values)
	}
	return f.inDocument(document)
}

func (f *Finder) inDocument(document string) ([]Match, error) {
	w := walker{Finder: f, text: document}
	_, err := w.walkFrom(0, place{})
	return w.matches, err
}

// disjoint drops a match that lies within another, or after one with the same
// place. Of two that overlap, the second keeps its rest, so no part of either shows.
func disjoint(matches []Match) []Match {
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	kept, end := matches[:0], 0
	for _, m := range matches {
		if m.End > end {
			m.Start, end = max(m.Start, end), m.End
			kept = append(kept, m)
		}
	}
	return kept
}
