package personal

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

// maxDecodings bounds the layers of escapes that are taken off a text.
const maxDecodings = 3

// An index finds many values in one pass over a text.
type index struct {
	// entries are sorted by their spelling.
	entries []entry

	seed maphash.Seed
}

// An entry stands for all values of one spelling, and gives the first one's token.
type entry struct {
	spelling string
	value    *Value

	// inLowerCase says that even a common word counts in lower case.
	inLowerCase bool
	joined      bool
}

func newIndex(values []*Value) *index {
	entries, bySpelling := make([]entry, 0, len(values)), make(map[string]int, len(values))
	for _, value := range values {
		spelled := spelling(value.Text)
		if spelled == "" || value.Token == "" && isCommonplace(spelled) {
			continue
		}
		i, ok := bySpelling[spelled]
		if !ok {
			i, bySpelling[spelled] = len(entries), len(entries)
			entries = append(entries, entry{spelling: spelled, value: value})
		}
		e := &entries[i]
		e.inLowerCase = e.inLowerCase || value.Token != "" || isLower(value.Text)
		e.joined = e.joined || value.Joined
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.spelling, b.spelling) })
	return &index{entries, maphash.MakeSeed()}
}

// isCommonplace reports whether most answers have a spelling by chance.
func isCommonplace(spelled string) bool {
	return utf8.RuneCountInString(spelled) == 1 || len(spelled) == 2 && strings.Trim(spelled, "0123456789") == "" ||
		spelled == "true" || spelled == "false"
}

// A hit is a match in one decoding of a text.
type hit struct {
	Match

	// own is the place of the known value, which is less than the match in a longer address.
	own extent

	// address is the decoded match, if the known value is a mail address.
	address string

	// textSize is that of the decoding. The least has the fewest escapes left.
	textSize int
}

// An extent is the place of text[start:end].
type extent struct{ start, end int }

// find returns the matches in order. A nil index has none.
func (x *index) find(text string) []Match {
	if x == nil || len(x.entries) == 0 {
		return nil
	}
	hits := x.findDecoded(text, maxDecodings, map[uint64]int{})
	// The most decoded text shows where an address starts: not at the 20 of %20ann@example.com.
	slices.SortStableFunc(hits, func(a, b hit) int {
		return cmp.Or(a.own.start-b.own.start, a.own.end-b.own.end, a.textSize-b.textSize)
	})
	var matches []Match
	for _, h := range slices.CompactFunc(hits, func(a, b hit) bool { return a.own == b.own }) {
		matches = append(matches, h.match(text))
	}
	return disjoint(matches)
}

// findDecoded tries each order of decodings, and the text as it is, since a value or
// the text beside it may only look like an escape. tried has the decodings that were left for
// each text, by its hash, as texts may be large.
func (x *index) findDecoded(text string, decodings int, tried map[uint64]int) []hit {
	hits := x.findPlain(text)
	if decodings == 0 {
		return hits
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
		for _, h := range x.findDecoded(decoded.text, decodings-1, tried) {
			h.Start, h.End = decoded.source(h.Start, h.End)
			h.own.start, h.own.end = decoded.source(h.own.start, h.own.end)
			hits = append(hits, h)
		}
	}
	return hits
}

// findPlain returns the longest echo at each offset.
func (x *index) findPlain(text string) (hits []hit) {
	folded := fold(text)
	for offset := range len(folded.text) {
		longest, candidates := Match{}, x.entries
		for n := 0; offset+n < len(folded.text) && len(candidates) > 0; n++ {
			candidates = narrow(candidates, n, folded.text[offset+n])
			if len(candidates) > 0 && len(candidates[0].spelling) == n+1 {
				start, end := folded.source(offset, offset+n+1)
				if end, ok := candidates[0].echoEnd(text, start, end); ok {
					longest = Match{Start: start, End: end, Value: candidates[0].value}
				}
				candidates = candidates[1:]
			}
		}
		if longest.Value != nil {
			hits = append(hits, newHit(text, longest))
		}
	}
	return hits
}

// newHit widens the match of an address to a longer one around it. That is somebody
// else's, so it gets its own token, but in clear it would show the known one.
func newHit(text string, m Match) hit {
	h := hit{Match: m, own: extent{m.Start, m.End}, textSize: len(text)}
	if found := text[m.Start:m.End]; strings.Contains(found, "@") && address.MatchString(found) {
		h.Start, h.End = wholeAddress(text, m.Start, m.End)
		h.address = text[h.Start:h.End]
	}
	return h
}

// match takes the text before any decoding.
func (h hit) match(source string) Match {
	if !strings.Contains(source[h.own.start:h.own.end], "@") { // where @ is escaped, + is a space
		before := source[h.Start:h.own.start]
		for range strings.Count(before, "+") {
			_, h.address, _ = strings.Cut(h.address, "+")
		}
		h.Start += strings.LastIndexByte(before, '+') + 1
	}
	if h.own != (extent{h.Start, h.End}) {
		h.Value = &Value{Text: h.address, Field: h.Value.Field, Lookup: h.Value.Lookup}
	}
	return h.Match
}

// narrow keeps the entries whose byte n is c. They agree in the bytes before it.
func narrow(entries []entry, n int, c byte) []entry {
	entries = entries[sort.Search(len(entries), func(i int) bool { return entries[i].spelling[n] >= c }):]
	return entries[:sort.Search(len(entries), func(i int) bool { return entries[i].spelling[n] > c })]
}
