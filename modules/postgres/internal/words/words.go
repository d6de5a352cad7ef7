// Package words splits names and sentences into English words, and stems them.
package words

import (
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
)

// Split gives the words of a name or a sentence in lower case. A word also ends where
// capitals or digits start, as in orderID, HTTPServer and address2.
func Split(text string) (words []string) {
	runes, start := []rune(text), 0
	for i := 0; i <= len(runes); i++ {
		inWord := i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]) || unicode.IsMark(runes[i]))
		if inWord && (i == start || !startsWord(runes, i)) {
			continue
		}
		if i > start {
			words = append(words, strings.ToLower(string(runes[start:i])))
		}
		if start = i; !inWord {
			start++
		}
	}
	return words
}

func startsWord(runes []rune, i int) bool {
	before, r := runes[i-1], runes[i]
	switch {
	case unicode.IsDigit(before) != unicode.IsDigit(r):
		return true
	case !unicode.IsUpper(r):
		return false
	case unicode.IsLower(before):
		return true
	}
	// The plural of an acronym, such as IDs, is one word.
	return i+2 < len(runes) && unicode.IsLower(runes[i+1]) && unicode.IsLower(runes[i+2])
}

// Flat is a name in lower case, without what parts its words.
func Flat(name string) string { return strings.Join(Split(name), "") }

// Stem is what the forms of a word in lower case have in common.
func Stem(word string) string {
	if plain, ok := irregular[word]; ok {
		word = plain
	}
	return english.Stem(word, true)
}

// IsFiller holds for a word in lower case that says nothing by itself, such as "the".
func IsFiller(word string) bool { return english.IsStopWord(word) }

// Singulars has a word in lower case, and what it may be the plural of.
func Singulars(word string) []string {
	forms := []string{word}
	for _, ending := range [][2]string{{"s", ""}, {"es", ""}, {"ies", "y"}, {"ses", "sis"}, {"people", "person"}, {"children", "child"}} {
		if stem, ok := strings.CutSuffix(word, ending[0]); ok && stem+ending[1] != "" {
			forms = append(forms, stem+ending[1])
		}
	}
	return forms
}

// irregular has the common forms that a stemmer, which only cuts endings, can't know.
var irregular = map[string]string{
	"people": "person", "children": "child", "men": "man", "women": "woman", "indices": "index", "criteria": "criterion",
	"began": "begin", "begun": "begin", "born": "birth", "bought": "buy", "brought": "bring", "built": "build", "chose": "choose",
	"chosen": "choose", "drove": "drive", "driven": "drive", "flew": "fly", "flown": "fly", "gave": "give", "given": "give",
	"held": "hold", "kept": "keep", "lent": "lend", "lost": "lose", "paid": "pay", "ran": "run", "sang": "sing", "sung": "sing",
	"seen": "see", "sent": "send", "sold": "sell", "spent": "spend", "spoke": "speak", "spoken": "speak", "taken": "take", "took": "take",
	"taught": "teach", "won": "win", "withdrew": "withdraw", "withdrawn": "withdraw", "written": "write", "wrote": "write",
}

// SharedPrefix is what three or more names all start with, by a convention such as
// tbl_orders or o_orderkey. It is never the whole of one.
func SharedPrefix(names []string) string {
	if len(names) < 3 {
		return ""
	}
	prefix := names[0]
	for _, name := range names {
		for prefix != "" && (!strings.HasPrefix(name, prefix) || name == prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return prefix
}
