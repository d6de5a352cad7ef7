package personal

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)

func snakeCase(name string) string {
	return strings.ToLower(strings.NewReplacer(" ", "_", "-", "_").Replace(wordStart.ReplaceAllString(name, "${1}_$2")))
}

// longestTerm is the most words that a term has.
const longestTerm = 4

// A set has terms without their separators, so `firstname` stands for first_name too.
type set map[string]bool

func setOf(list string) set {
	s := set{}
	for term := range strings.FieldsSeq(list) {
		s[term] = true
	}
	return s
}

// has also takes a plural.
func (s set) has(term string) bool {
	if stem, ok := strings.CutSuffix(term, "ies"); ok && s[stem+"y"] {
		return true
	}
	return s[term] || s[strings.TrimSuffix(term, "s")] || strings.HasSuffix(term, "es") && s[term[:len(term)-2]]
}

// words are those of one name, in lower case and without digits.
type words []string

func split(snake string) (all words) {
	for _, run := range strings.FieldsFunc(snake, func(r rune) bool { return !unicode.IsLetter(r) }) {
		all = append(all, unglue(run)...)
	}
	return all
}

// unglue parts words that were run together, as Postgres folds an unquoted
// billingCity. Both parts must be known, unless the last is unmistakable.
func unglue(run string) words {
	const shortest = 2
	if known(run) {
		return words{run}
	}
	for i := len(run) - shortest; i >= shortest; i-- {
		if !known(run[:i]) {
			continue
		} else if rest := unglue(run[i:]); known(rest[0]) {
			return append(words{run[:i]}, rest...)
		}
	}
	for i := 1; i < len(run); i++ {
		if unmistakable.has(run[i:]) {
			return words{run[:i], run[i:]}
		}
	}
	return words{run}
}

func known(word string) bool { return vocabulary.has(word) }

// cut removes the longest ending that is a term of s.
func (w words) cut(s set) (before words, found bool) {
	for i := max(0, len(w)-longestTerm); i < len(w); i++ {
		if s.has(strings.Join(w[i:], "")) {
			return w[:i], true
		}
	}
	return w, false
}

func (w words) endsIn(s set) bool {
	_, found := w.cut(s)
	return found
}

// is holds if all the words make one term of s.
func (w words) is(s set) bool { return s.has(strings.Join(w, "")) }

func (w words) mentions(s set) bool { return slices.ContainsFunc(w, s.has) }

// without drops the words of s from the end, and leaves at least one.
func (w words) without(s set) words {
	for len(w) > 1 && s.has(w[len(w)-1]) {
		w = w[:len(w)-1]
	}
	return w
}
