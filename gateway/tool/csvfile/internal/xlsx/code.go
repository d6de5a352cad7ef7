package xlsx

import (
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/nfp"
)

// A pattern is a format's section that lays out the digits of a whole number, as
// 00000-0000 does for a postal code.
type pattern struct {
	// slots has 0 or # for a digit, and the other text of the section.
	slots []slot

	// The section is for the numbers that compare so with the bound, or without an operator, for all.
	operator string
	bound    float64
}

type slot struct {
	text  string
	digit bool
}

// patternsOf gives the sections that a number which is not negative may get. One
// that shows more than digits and fixed text has no slots.
func patternsOf(sections []nfp.Section) (patterns []pattern) {
	for _, section := range sections {
		var p pattern
		plain := true
		for _, token := range section.Items {
			switch token.TType {
			case nfp.TokenTypeZeroPlaceHolder, nfp.TokenTypeHashPlaceHolder:
				for _, r := range token.TValue {
					p.slots = append(p.slots, slot{string(r), r == '0' || r == '#'})
				}
			case nfp.TokenTypeLiteral:
				p.slots = append(p.slots, slot{text: token.TValue})
			case nfp.TokenTypeCondition:
				p.operator = token.Parts[0].Token.TValue
				p.bound, _ = strconv.ParseFloat(token.Parts[1].Token.TValue, 64)
			case nfp.TokenTypeColor, nfp.TokenTypeAlignment, nfp.TokenTypeRepeatsChar, nfp.TokenTypeCurrencyLanguage:
			default:
				plain = false
			}
		}
		if !plain || !slices.ContainsFunc(p.slots, func(s slot) bool { return s.digit }) {
			p.slots = nil
		}
		if patterns = append(patterns, p); p.operator == "" {
			break
		}
	}
	return patterns
}

func (p pattern) takes(n float64) bool {
	return p.operator == "" || n < p.bound && strings.Contains(p.operator, "<") ||
		n > p.bound && strings.Contains(p.operator, ">") || n == p.bound && strings.Contains(p.operator, "=")
}

// show fills the slots from the right. The first takes the digits that are left over.
// padded has only the digits.
func (p pattern) show(digits string) (shown, padded string) {
	first := slices.IndexFunc(p.slots, func(s slot) bool { return s.digit })
	for i, s := range slices.Backward(p.slots) {
		text := s.text
		switch {
		case !s.digit:
		case digits == "":
			text = strings.TrimPrefix(text, "#")
		case i == first:
			text, digits = digits, ""
		default:
			text, digits = digits[len(digits)-1:], digits[:len(digits)-1]
		}
		if shown = text + shown; s.digit {
			padded = text + padded
		}
	}
	return strings.TrimSpace(shown), padded
}
