package search

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/words"
)

// maxWords bounds the work of one search.
const maxWords = 48

// What a word of a question counts for, against 1 for most.
const (
	// ofForm is for one that says how to compute or present the answer, more often than what it is about.
	ofForm = 0.25
	// ofValue is for a number, which is mostly a value to compare with.
	ofValue = 0.3
	// ofTime is for a unit of time, which any column with a date can answer for.
	ofTime = 0.5
)

// formWords are those that count ofForm, as they are written: "order" sorts, and "orders" doesn't.
const formWords = " amount answer ascending average calculate compute count current descending different distinct excluding find get give " +
	"highest id ids include including inclusive exclusive largest last latest least less list lowest many maximum mean minimum much name names number " +
	"overall past per percentage proportion ratio result results return show smallest sort sorted sum table tables top total unique "

// An asked is one thing that a question names.
type asked struct {
	word, stem string
	weight     float64
	// compound says that it is two words of the question, which a name may run together.
	compound bool
	// forms has the word and its singulars, and synonyms has stems.
	forms, synonyms []string
}

func parse(question string) (all []asked) {
	add := func(a asked) {
		if i := slices.IndexFunc(all, func(other asked) bool { return other.stem == a.stem }); i >= 0 {
			all[i].weight = max(all[i].weight, a.weight)
		} else {
			all = append(all, a)
		}
	}
	list := words.Split(question)
	var compounds []asked
	for i, word := range list {
		if words.IsFiller(word) || len(all) == maxWords {
			continue
		}
		next := ""
		if i+1 < len(list) {
			next = list[i+1]
		}
		stem := words.Stem(word)
		add(asked{word: word, stem: stem, weight: weightOf(word, next), forms: words.Singulars(word), synonyms: synonymsOf(stem)})
		if next != "" && len(compounds) < maxWords {
			compounds = append(compounds, asked{word: word + next, stem: words.Stem(word + next), weight: weightOf(word, next), compound: true})
		}
	}
	for _, a := range compounds {
		add(a)
	}
	return all
}

func weightOf(word, next string) float64 {
	switch {
	case strings.Contains(formWords, " "+word+" "), (word == "order" || word == "ordered" || word == "group" || word == "grouped") && words.IsFiller(next):
		return ofForm
	case unicode.IsDigit([]rune(word)[0]):
		return ofValue
	case slices.Contains([]string{"second", "minute", "hour", "day", "week", "month", "quarter", "year", "date", "time"}, strings.TrimSuffix(word, "s")):
		return ofTime
	}
	return 1
}

// properName is a capitalized word inside a sentence, or a text in quotes.
var properName = regexp.MustCompile(`[\pL,] \p{Lu}\p{Ll}|\s["'“‘]\pL`)

func hasProperName(question string) bool { return properName.MatchString(question) }
