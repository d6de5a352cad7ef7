package search

import (
	"math"
	"slices"
	"strings"
)

// How sure it is that a table's word means a question's, against 1 for the same stem.
const (
	// asPart is for a word inside names that were run together, as in salesorderline.
	asPart = 0.8
	// asShortened is for cust or qty.
	asShortened = 0.5
	asSynonym   = 0.4
	// asKindred is for words of one root, or that differ by a slip.
	asKindred = 0.4
)

// likeness is 0 for words that have nothing to do with each other.
func (a asked) likeness(t *term) float64 {
	switch {
	case t.stem == a.stem:
		return 1
	case t.named && a.isPartOf(t):
		// The more of the name it is, the more it says of it.
		return asPart * math.Sqrt(min(1, float64(len(a.word))/float64(len(t.word))))
	case a.compound:
		return 0
	case slices.Contains(a.synonyms, t.stem):
		return asSynonym
	case t.word[0] != a.word[0]:
		return 0
	case t.named && slices.ContainsFunc(a.forms, func(form string) bool { return isShortFor(t.word, form) }):
		return asShortened
	case areKindred(t.stem, a.stem), isSlip(t.word, a.word), isSlip(t.stem, a.stem):
		return asKindred
	}
	return 0
}

// isPartOf takes a short stem only at an end of the name, as many words hold one by chance.
func (a asked) isPartOf(t *term) bool {
	switch {
	case len(a.stem) < 3 || len(t.word) < len(a.stem)+2:
		return false
	case len(a.stem) == 3:
		return strings.HasSuffix(t.stem, a.stem) || strings.HasPrefix(t.word, a.stem)
	}
	// A stem may end in i for y.
	return strings.Contains(t.word, a.stem) || strings.Contains(t.word, a.word) ||
		strings.HasSuffix(a.stem, "i") && strings.Contains(t.word, a.stem[:len(a.stem)-1]+"y")
}

// isShortFor holds for the start of a word, and for some of its consonants.
func isShortFor(short, word string) bool {
	switch {
	case len(short) < 3 || len(word) < len(short)+2:
		return false
	case strings.HasPrefix(word, short):
		return true
	case strings.ContainsAny(short[1:], "aeiou"):
		return false
	}
	for _, letter := range short {
		var found bool
		if _, word, found = strings.Cut(word, string(letter)); !found {
			return false
		}
	}
	return true
}

// areKindred holds for stems that start alike and part where an ending may start, as diagnos and
// diagnost do. Those that part at a consonant, as ticket and ticker do, are two words.
func areKindred(a, b string) bool {
	const sharedLetters = 5
	if len(a) < sharedLetters || len(b) < sharedLetters || a[:sharedLetters] != b[:sharedLetters] {
		return false
	}
	a, b = difference(a, b)
	return a == "" || b == "" || isVowel(a[0]) && isVowel(b[0])
}

// isSlip holds for one wrong, missing or doubled letter, or two that are swapped. In a word
// that isn't long, another consonant mostly makes another word, as in contact and contract.
func isSlip(a, b string) bool {
	const short, long = 5, 8
	if len(a) > len(b) {
		a, b = b, a
	}
	if len(a) < short || len(b) == short || len(b)-len(a) > 1 {
		return false
	}
	restA, restB := difference(a, b)
	at := len(a) - len(restA)
	switch {
	case restB == "":
		return false
	case len(a) < len(b):
		return restA == restB[1:] && (len(a) >= long || isVowel(restB[0]) || at > 0 && b[at-1] == restB[0])
	case restA[1:] == restB[1:]:
		return len(a) >= long || isVowel(restA[0]) && isVowel(restB[0])
	}
	return restA[0] == restB[1] && restA[1] == restB[0] && restA[2:] == restB[2:]
}

// difference has what follows the start that two words share.
func difference(a, b string) (restA, restB string) {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	return a, b
}

func isVowel(letter byte) bool { return strings.IndexByte("aeiouy", letter) >= 0 }

// evidenceFor has, for each table, how well it answers for one thing that is asked. It is nil if none does.
func (c *corpus) evidenceFor(a asked) []float32 {
	var byTable []float32
	var sureness []float32
	for i, scope := range c.scopes {
		for _, t := range scope.Index.terms {
			likeness := float32(a.likeness(t))
			if likeness == 0 {
				continue
			} else if byTable == nil {
				byTable, sureness = make([]float32, len(c.tables)), make([]float32, len(c.tables))
			}
			for _, p := range t.postings {
				table := c.starts[i] + p.table
				byTable[table], sureness[table] = max(byTable[table], likeness*p.weight), max(sureness[table], likeness)
			}
		}
	}
	var having float64
	for _, s := range sureness {
		having += float64(s)
	}
	// A word that few tables have says more.
	scale := float32(a.weight * math.Log(1+float64(len(c.tables))/(1+having)))
	for i := range byTable {
		byTable[i] *= scale
	}
	return byTable
}
