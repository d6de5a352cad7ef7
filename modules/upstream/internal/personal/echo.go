package personal

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// minInWord is how many characters a value needs to count beside a letter or a digit.
	minInWord = 6

	// minRareWord is how many letters make a word unlikely to be in an answer by chance.
	minRareWord = 8

	// minInNumber is how many digits a number needs to count inside another, as a
	// phone number does after a country's code.
	minInNumber = 7

	// reach bounds the bytes that are read on each side of a match.
	reach = 64
)

var (
	number = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

	// compound is a date, a time, or a number with a sign, groups, dots or an exponent.
	compound = regexp.MustCompile(`\d{4}-\d\d-\d\d|\d\d?(:\d\d)+(\.\d+)?|(\B-)?(\d{1,3}(,\d{3})+\b|\d+)(\.\d+)*([eE][-+]?\d+)?`)

	zeroFraction = regexp.MustCompile(`^\.0+\b`)
	moreZeros    = regexp.MustCompile(`^0+\b`)

	address     = regexp.MustCompile(`^\S+@[\pL\d-]+(\.[\pL\d-]+)+$`)
	localStart  = regexp.MustCompile(`([A-Za-z0-9]+[._+'-])*[A-Za-z0-9]*$`)
	domainRest  = regexp.MustCompile(`^[A-Za-z0-9]*([.-][A-Za-z0-9]+)*`)
	wordOrToken = regexp.MustCompile(`\w+`)
)

// echoEnd judges text[start:end], which spells the entry's value. It returns where
// the echo ends, which for 2 is after 2.00, or false if the match is there by chance.
func (e entry) echoEnd(text string, start, end int) (int, bool) {
	if found := text[start:end]; !e.inLowerCase && isCommonWord(found) && isLower(found) {
		return 0, false
	}
	if e.joined {
		return end, !isShort(e.spelling) || !edgesOf(text, start, end).touch(isASCIIAlphanumeric)
	}
	if zeros := paddingOf(e.spelling, text[end:]); zeros > 0 && !isPart(e.spelling, text, start, end+zeros) {
		return end + zeros, true
	}
	return end, !isPart(e.spelling, text, start, end)
}

// paddingOf measures the zeros at the start of rest that leave a number as it is.
func paddingOf(value, rest string) int {
	switch {
	case rest == "" || rest[0] != '.' && rest[0] != '0' || !number.MatchString(value):
		return 0
	case strings.Contains(value, "."):
		return len(moreZeros.FindString(rest))
	default:
		return len(zeroFraction.FindString(rest))
	}
}

// isPart reports whether the value at text[start:end] is only a part of a word or a number.
func isPart(value, text string, start, end int) bool {
	edges := edgesOf(text, start, end)
	switch {
	case isShort(value) && edges.touch(isLetterOrDigit):
		return true
	case number.MatchString(value):
		digits := len(value) - strings.Count(value, ".") - strings.Count(value, "-")
		return digits < minInNumber && (edges.touch(unicode.IsDigit) || inCompound(text, start, end))
	case !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) && r != ' ' }):
		return sameWord(edges.before, edges.first) || sameWord(edges.last, edges.after)
	default:
		return false
	}
}

// edges are the characters on both sides of a match's two ends.
type edges struct{ before, first, last, after rune }

func edgesOf(text string, start, end int) (e edges) {
	e.before, _ = utf8.DecodeLastRuneInString(text[:start])
	e.first, _ = utf8.DecodeRuneInString(text[start:])
	e.last, _ = utf8.DecodeLastRuneInString(text[:end])
	e.after, _ = utf8.DecodeRuneInString(text[end:])
	return e
}

// touch reports whether the match has a neighbour of a class.
func (e edges) touch(class func(rune) bool) bool {
	spaced := func(own rune) bool { return own < utf8.RuneSelf || hasCase(own) }
	return spaced(e.first) && class(e.before) || spaced(e.last) && class(e.after)
}

// sameWord is false at the capital in AdaLovelace.
func sameWord(left, right rune) bool {
	return hasCase(left) && hasCase(right) && (unicode.IsUpper(left) || unicode.IsLower(right))
}

// hasCase leaves out the scripts that may have no spaces, where any place can start a word.
func hasCase(r rune) bool { return unicode.IsLower(r) || unicode.IsUpper(r) }

func isLetterOrDigit(r rune) bool     { return hasCase(r) || '0' <= r && r <= '9' }
func isASCIIAlphanumeric(r rune) bool { return r < utf8.RuneSelf && isLetterOrDigit(r) }
func isShort(value string) bool       { return utf8.RuneCountInString(value) < minInWord }
func isLower(text string) bool        { return !strings.ContainsFunc(text, unicode.IsUpper) }

func isWord(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !hasCase(r) })
}

// isCommonWord reports whether a name such as Will may also be a word of the language.
func isCommonWord(text string) bool {
	return utf8.RuneCountInString(text) < minRareWord && isWord(text)
}

func inCompound(text string, start, end int) bool {
	const inNumber = "0123456789.,:-+eE"
	before, after := text[max(start-reach, 0):start], text[end:min(end+reach, len(text))]
	left, right := len(before)-len(strings.TrimRight(before, inNumber)), len(after)-len(strings.TrimLeft(after, inNumber))
	if left+right == 0 {
		return false
	}
	from := max(start-left-1, 0) // what is before a - tells a sign from a hyphen
	text, start, end = text[from:end+right], start-from, end-from
	for _, at := range compound.FindAllStringIndex(text, -1) {
		if at[0] <= start && end <= at[1] {
			whole := text[at[0]:at[1]]
			inRow := strings.Contains(whole, ",") && edgesOf(text, at[0], at[1]).touch(func(r rune) bool { return r == ',' })
			return len(whole) > end-start && !inRow
		}
	}
	return false
}

// wholeAddress returns the place of the address that text[start:end] is in.
func wholeAddress(text string, start, end int) (int, int) {
	before := text[max(start-reach, 0):start]
	return start - len(localStart.FindString(before)), end + len(domainRest.FindString(text[end:min(end+reach, len(text))]))
}

// JoinedTokens returns the tokens in an argument whose values, once restored, are a
// part of a word or a number, as in "0.ZIP_1". values has them by token.
func JoinedTokens(argument string, values map[string]string) (joined []string) {
	type restoredToken struct {
		name       string
		start, end int
	}
	var restored []byte
	var tokens []restoredToken
	end := 0
	for _, at := range wordOrToken.FindAllStringIndex(argument, -1) {
		name := argument[at[0]:at[1]]
		value := values[name]
		if trimmed := strings.TrimSpace(value); trimmed != "" {
			restored, end = append(restored, argument[end:at[0]]...), at[1]
			start := len(restored) + strings.Index(value, trimmed)
			restored, tokens = append(restored, value...), append(tokens, restoredToken{name, start, start + len(trimmed)})
		}
	}
	text := string(restored) + argument[end:]
	for _, token := range tokens {
		if isPart(spelling(values[token.name]), text, token.start, token.end) {
			joined = append(joined, token.name)
		}
	}
	return joined
}
