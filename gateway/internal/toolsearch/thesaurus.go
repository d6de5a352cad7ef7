package toolsearch

import (
	_ "embed"
	"slices"
	"strings"
)

//go:embed thesaurus.txt
var thesaurusText string

// How much a word counts for another, against 1 for itself.
const (
	sameWeight = 0.8
	slipWeight = 0.7
	nearWeight = 0.45
)

// A verbKind says what a common verb asks for. It is zero for any other word.
type verbKind int

const (
	reading verbKind = iota + 1
	writing
)

// A thesaurus is thesaurus.txt. Its related and verbs go by stems.
type thesaurus struct {
	skipped map[string]bool
	links   map[string]bool
	phrases []phrase
	related map[string]map[string]float64
	verbs   map[string]verbKind
}

type phrase struct{ words, meaning []string }

func readThesaurus() thesaurus {
	t := thesaurus{
		skipped: map[string]bool{}, links: map[string]bool{}, related: map[string]map[string]float64{}, verbs: map[string]verbKind{},
	}
	for line := range strings.Lines(thesaurusText) {
		kind, rest, _ := strings.Cut(line, ":")
		left, right, _ := strings.Cut(rest, "=")
		words, others := strings.Fields(left), strings.Fields(right)
		switch kind {
		case "skip", "link":
			for _, word := range words {
				t.skipped[word], t.links[word] = true, kind == "link"
			}
		case "phrase":
			t.phrases = append(t.phrases, phrase{words, others})
		case "near":
			t.relate(words, others, nearWeight)
		case "same":
			t.relate(words, words, sameWeight)
		case "read":
			t.addVerbs(words, reading)
		case "write":
			t.addVerbs(words, writing)
		}
	}
	return t
}

func (t thesaurus) addVerbs(words []string, kind verbKind) {
	t.relate(words, words, sameWeight)
	for _, word := range words {
		t.verbs[stem(word)] = kind
	}
}

func (t thesaurus) relate(words, others []string, weight float64) {
	for _, word := range words {
		from := stem(word)
		if t.related[from] == nil {
			t.related[from] = map[string]float64{}
		}
		for _, other := range others {
			t.related[from][stem(other)] = max(t.related[from][stem(other)], weight)
		}
	}
}

// stems returns those of the words that say something, each once, in their order.
func (t thesaurus) stems(words []string) (stems []string) {
	seen := map[string]bool{}
	for _, word := range words {
		if s := stem(word); !t.skipped[word] && !seen[s] {
			stems, seen[s] = append(stems, s), true
		}
	}
	return stems
}

// rephrase replaces each phrase by its meaning.
func (t thesaurus) rephrase(words []string) (plain []string) {
	for len(words) > 0 {
		next := phrase{words[:1], words[:1]}
		for _, p := range t.phrases {
			if len(p.words) <= len(words) && slices.Equal(p.words, words[:len(p.words)]) {
				next = p
				break
			}
		}
		plain, words = append(plain, next.meaning...), words[len(next.words):]
	}
	return plain
}
