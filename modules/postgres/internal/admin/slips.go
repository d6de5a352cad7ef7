package admin

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	profileWord    = regexp.MustCompile(`^(as|sql|policy|user)?` + withOneTypo("profile") + `(name|id)?$`)
	attributesWord = regexp.MustCompile(`^(user)?(` + withOneTypo("attributes") + `|attrs?|attribs?)$`)
	userWord       = regexp.MustCompile(`^(as)?user(name)?$`)
)

// withOneTypo is a pattern for a word in which a letter may be added, dropped, changed or swapped with the next.
func withOneTypo(word string) string {
	forms := []string{word + "."}
	for i := range word {
		forms = append(forms, word[:i]+".?"+word[i+1:], word[:i]+"."+word[i:])
		if i > 0 {
			forms = append(forms, word[:i-1]+word[i:i+1]+word[i-1:i]+word[i+1:])
		}
	}
	return "(" + strings.Join(forms, "|") + ")"
}

// checkSlips refuses a key of a dry run whose sender expects an answer for someone else
// than they would get. Any other unknown key is ignored, as callers may send their own.
func checkSlips(keys map[string]json.RawMessage) error {
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		switch word := bare(key); {
		case strings.EqualFold(key, "profile") || strings.EqualFold(key, "attributes"):
		case profileWord.MatchString(word):
			return BadRequest("unknown key `" + key + "`: did you mean `profile`?")
		case attributesWord.MatchString(word):
			return BadRequest("unknown key `" + key + "`: did you mean `attributes`?")
		case userWord.MatchString(word):
			return BadRequest("unknown key `" + key + "`: a dry run looks up no person. Send their `profile` and `attributes`, or try the statement as them on the console's Policy page")
		}
	}
	return nil
}
