package personal

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxNesting bounds how deep JSON is followed into strings.
const maxNesting = 4

// syntax is what JSON has of its own. It is a value only within a string.
var syntax = regexp.MustCompile(`^(true|false|null|[\s"{}\[\],:]+)$`)

// identifier is a key that may be the name of a member, and not data.
var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// countOrLink is a text that tells about records, and isn't one: a count, which is too
// short for a phone number, or a link with no mail address in it.
var countOrLink = regexp.MustCompile(`^(\d{1,6}|(https?://|/)([^\s@%]|%[^4]|%4[^0])*)$`)

// A walker collects the matches in the JSON of one text.
type walker struct {
	*Finder
	text string

	// nesting counts the JSON strings around the text.
	nesting int

	matches []Match

	// escaped are the strings that have an escape, in order.
	escaped []literal

	// identifiers are the keys that searchIdentifier has judged, in order.
	identifiers []extent
}

// A literal is the inside of a JSON string.
type literal struct {
	start, end int
	decoded    view
}

// walkFrom reads one value, and returns how far it got. After an error, the matches so far stand.
func (w *walker) walkFrom(start int, at place) (end int, err error) {
	decoder := jsontext.NewDecoder(strings.NewReader(w.text[start:]), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	err = w.walk(decoder, start, at)
	return start + int(decoder.InputOffset()), err
}

func (w *walker) walk(decoder *jsontext.Decoder, base int, at place) error {
	kind := decoder.PeekKind()
	if kind != '{' && kind != '[' {
		start, end, err := readScalar(decoder, base)
		if err == nil {
			w.scalar(start, end, at)
		}
		return err
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	if decoder.PeekKind() == ']' && at.leadsToField() {
		w.metField = true
	}
	var keys []string
	var hasField bool
	for next := decoder.PeekKind(); next != '}' && next != ']'; next = decoder.PeekKind() {
		inner := at
		if kind == '{' {
			start, end, err := readScalar(decoder, base)
			if err != nil {
				return err
			}
			inner = w.key(start, end, at)
			keys, hasField = append(keys, w.text[start+1:end-1]), hasField || inner.label != at.label || inner.leadsToField()
		}
		if err := w.walk(decoder, base, inner); err != nil {
			return err
		}
	}
	if hasField {
		for _, key := range keys {
			w.members[key] = true
		}
	}
	_, err := decoder.ReadToken()
	return err
}

func readScalar(decoder *jsontext.Decoder, base int) (start, end int, err error) {
	raw, err := decoder.ReadValue()
	end = base + int(decoder.InputOffset())
	return end - len(raw), end, err
}

// key returns the place of its value.
func (w *walker) key(start, end int, at place) place {
	key := w.literal(start, end)
	switch {
	case at.label != "" && !plainKey.MatchString(key.decoded.text):
		w.hideWhole(key, at.label)
	case identifier.MatchString(w.text[key.start:key.end]):
		w.searchIdentifier(key)
	default:
		w.search(key, place{})
	}
	return w.enter(at, key.decoded.text)
}

// searchIdentifier leaves the words that a server makes its keys of, as in will_retry
// and isReading. The Will of sent_to_Will is data.
func (w *walker) searchIdentifier(key literal) {
	name := key.decoded.text
	w.identifiers = append(w.identifiers, extent{key.start, key.end})
	for _, m := range w.index.find(name) {
		found := name[m.Start:m.End]
		ordinaryPart := found != name && isCommonWord(found) && (isLower(found) || edgesOf(name, m.Start, m.End).touch(hasCase))
		if ordinaryPart || w.members[name] && isWord(found) && w.known[spelling(found)] == nil {
			continue
		}
		m.Start, m.End = key.start+m.Start, key.start+m.End
		w.matches = append(w.matches, m)
	}
}

func (w *walker) scalar(start, end int, at place) {
	raw, label := w.text[start:end], at.label
	switch {
	case raw == "null":
		w.metField = w.metField || at.leadsToField()
	case raw[0] == '"':
		w.quoted(w.literal(start, end), at)
	case label != "":
		w.matches = append(w.matches, Match{Start: start, End: end, Value: w.valueOf(raw, label), Quote: `"`})
	case raw != "true" && raw != "false":
		if found := w.index.find(raw); len(found) > 0 {
			value := found[0].Value
			if found[0].End-found[0].Start < len(raw) {
				value = &Value{Text: raw, Field: value.Field}
			}
			w.matches = append(w.matches, Match{Start: start, End: end, Value: value, Quote: `"`})
		}
	}
}

// quoted also hides a text that stands where the object around a field should, as it
// may be that record in prose.
func (w *walker) quoted(l literal, at place) {
	switch text := l.decoded.text; {
	case at.label != "":
		w.hideWhole(l, at.label)
	case !at.leadsToField(), countOrLink.MatchString(text), isContainer(text) && w.nesting < maxNesting:
		w.search(l, at)
	default:
		w.hideWhole(l, at.begun[0].label)
	}
}

func isContainer(text string) bool {
	value := jsontext.Value(text)
	return (value.Kind() == '{' || value.Kind() == '[') && value.IsValid()
}

// literal takes the place of a string with its quotes.
func (w *walker) literal(start, end int) literal {
	l := literal{start + 1, end - 1, unescapeJSON(w.text[start+1 : end-1])}
	if l.decoded.changed() {
		w.escaped = append(w.escaped, l)
	}
	return l
}

func (w *walker) hideWhole(l literal, label string) {
	if l.start < l.end {
		w.matches = append(w.matches, Match{Start: l.start, End: l.end, Value: w.valueOf(l.decoded.text, label)})
	}
}

// valueOf makes a named field a lookup field. An echo keeps what its token had, so
// that a trip to the server doesn't make a value searchable.
func (f *Finder) valueOf(text, label string) *Value {
	known := f.known[spelling(text)]
	if known != nil && known.Token != "" {
		return known
	}
	return &Value{Text: text, Field: label, Lookup: known == nil || known.Lookup}
}

func (w *walker) search(l literal, at place) {
	inner := walker{Finder: w.Finder, text: l.decoded.text, nesting: w.nesting + 1}
	for _, m := range inner.inText(at) {
		m.Start, m.End = l.decoded.source(m.Start, m.End)
		m.Start, m.End = l.start+m.Start, l.start+m.End
		if m.Quote != "" {
			m.Quote = strings.ReplaceAll(strings.ReplaceAll(m.Quote, `\`, `\\`), `"`, `\"`)
		}
		w.matches = append(w.matches, m)
	}
	for _, key := range inner.identifiers {
		start, end := l.decoded.source(key.start, key.end)
		w.identifiers = append(w.identifiers, extent{l.start + start, l.start + end})
	}
}

// inText searches a text that may be prose, JSON, JSON that breaks off, or all of these.
func (w *walker) inText(at place) []Match {
	var hasJSON bool
	for next := 0; w.nesting <= maxNesting; {
		skip := strings.IndexAny(w.text[next:], "{[")
		if skip < 0 {
			break
		}
		end, err := w.walkFrom(next+skip, at)
		next, hasJSON = max(end, next+skip+1), hasJSON || err == nil
	}
	// A known value may reach across the parts of what looks like JSON.
	for _, m := range w.index.find(w.text) {
		if !w.inIdentifier(m) && (!hasJSON || !syntax.MatchString(w.text[m.Start:m.End])) {
			w.matches = append(w.matches, w.aroundEscapes(m))
		}
	}
	return disjoint(w.matches)
}

func (w *walker) inIdentifier(m Match) bool {
	i, _ := slices.BinarySearchFunc(w.identifiers, m.End, func(key extent, end int) int { return key.end - end })
	return i < len(w.identifiers) && w.identifiers[i].start <= m.Start
}

// aroundEscapes widens a match that would cut an escape of a JSON string in two.
func (w *walker) aroundEscapes(m Match) Match {
	i, _ := slices.BinarySearchFunc(w.escaped, m.End, func(l literal, end int) int { return l.end - end })
	if i < len(w.escaped) && w.escaped[i].start <= m.Start {
		l := w.escaped[i]
		m.Start, m.End = l.decoded.widen(m.Start-l.start, m.End-l.start)
		m.Start, m.End = l.start+m.Start, l.start+m.End
	}
	return m
}
