package personal

import (
	"hash/maphash"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

const (
	// minInWord is how many characters a value needs to count inside a longer word.
	minInWord = 6

	// maxDecodings bounds the layers of escapes that are taken off a text.
	maxDecodings = 3
)

// commonplace is the spelling of a value that most answers have by chance.
var commonplace = regexp.MustCompile(`^(.|[0-9]{2}|true|false)$`)

// An index finds many values in one pass over a text.
type index struct {
	// entries are sorted by their spelling.
	entries []entry

	seed maphash.Seed
}

type entry struct {
	spelling string
	value    *Value
}

func newIndex(values []*Value) *index {
	var entries []entry
	for _, value := range values {
		if spelled := spelling(value.Text); spelled != "" && (value.Token != "" || !commonplace.MatchString(spelled)) {
			entries = append(entries, entry{spelled, value})
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.spelling, b.spelling) })
	return &index{slices.CompactFunc(entries, func(a, b entry) bool { return a.spelling == b.spelling }), maphash.MakeSeed()}
}

// find returns the matches in order. A nil index has none.
func (x *index) find(text string) []Match {
	if x == nil || len(x.entries) == 0 {
		return nil
	}
	return disjoint(x.findDecoded(text, maxDecodings, map[uint64]int{}))
}

// findDecoded tries each order of decodings, and the text as it is, since a value or
// the text beside it may only look like an escape. tried has the decodings that were left for
// each text, by its hash, as texts may be large.
func (x *index) findDecoded(text string, decodings int, tried map[uint64]int) []Match {
	folded := fold(text)
	matches := inSource(folded, x.findFolded(folded.text))
	if decodings == 0 {
		return matches
	}
	var next []view
	for _, decode := range []func(string) view{unescapeJSON, unescapeURL, unescapeHTML} {
		decoded := decode(text)
		if !decoded.changed() {
			continue
		}
		if hash := maphash.String(x.seed, decoded.text); tried[hash] < decodings {
			next, tried[hash] = append(next, decoded), decodings
		}
	}
	for _, decoded := range next {
		matches = append(matches, inSource(decoded, x.findDecoded(decoded.text, decodings-1, tried))...)
	}
	return matches
}

func inSource(v view, matches []Match) []Match {
	for i, m := range matches {
		matches[i].Start, matches[i].End = v.source(m.Start, m.End)
	}
	return matches
}

// findFolded returns the longest match at each offset.
func (x *index) findFolded(text string) (matches []Match) {
	for start := range len(text) {
		longest, candidates := Match{Start: start}, x.entries
		for n := 0; start+n < len(text) && len(candidates) > 0; n++ {
			candidates = narrow(candidates, n, text[start+n])
			if len(candidates) > 0 && len(candidates[0].spelling) == n+1 {
				if standsOut(text, start, start+n+1) {
					longest.End, longest.Value = start+n+1, candidates[0].value
				}
				candidates = candidates[1:]
			}
		}
		if longest.Value != nil {
			matches = append(matches, longest)
		}
	}
	return matches
}

// narrow keeps the entries whose byte n is c. They agree in the bytes before it.
func narrow(entries []entry, n int, c byte) []entry {
	entries = entries[sort.Search(len(entries), func(i int) bool { return entries[i].spelling[n] >= c }):]
	return entries[:sort.Search(len(entries), func(i int) bool { return entries[i].spelling[n] > c })]
}

// standsOut is false for a short value inside a word. Only ASCII makes a word: beside
// any other letter a token is restored, and some scripts have no spaces.
func standsOut(text string, start, end int) bool {
	if utf8.RuneCountInString(text[start:end]) >= minInWord {
		return true
	}
	joined := func(own, beside int) bool {
		return beside >= 0 && beside < len(text) && text[own] < utf8.RuneSelf && isAlphanumeric(text[beside])
	}
	return !joined(start, start-1) && !joined(end-1, end)
}

func isAlphanumeric(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' }
