// Package written reads numbers, amounts and dates as people write them, in a
// CSV or in a form. It guesses nothing: what has two readings is an error. An
// error is a predicate, such as "must be a whole number", that repeats no value.
package written

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

var (
	// grouped has digits in threes, or in the Indian way.
	grouped = regexp.MustCompile(`^(?:[1-9]\d{0,2}(?:_\d{3})+|[1-9]\d?(?:_\d{2})+_\d{3})$`)

	// twoReadings is a thousand and more, or a number with three decimals.
	twoReadings = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)

	errAmbiguous = errors.New("is ambiguous, as its separator may mark thousands or decimals: write it without a thousands separator, and with at most two decimals")
	errNotNumber = errors.New("must be a number in digits, such as 1234, or an amount such as 1234.50")
)

// A decimal is a number's digits as they were written.
type decimal struct {
	sign, whole, fraction string
}

// A reading says what the mark in a number such as 1.125 or 1,125 stands for.
type reading int

const (
	neither reading = iota
	thousandsMark
	decimalMark
	// decimalPoint leaves a comma ambiguous.
	decimalPoint
)

func parseDecimal(text string, mark reading) (d decimal, err error) {
	text = strings.Replace(text, "−", "-", 1)
	switch {
	case strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")"):
		d.sign, text = "-", text[1:len(text)-1]
	case strings.HasPrefix(text, "-"), strings.HasPrefix(text, "+"):
		d.sign, text = text[:1], text[1:]
	case strings.HasSuffix(text, "-"):
		d.sign, text = "-", text[:len(text)-1]
	}
	d.whole = strings.TrimSpace(text)
	if twoReadings.MatchString(d.whole) {
		switch {
		case mark == thousandsMark:
			d.whole = strings.NewReplacer(".", "", ",", "").Replace(d.whole)
		case mark == neither, mark == decimalPoint && strings.Contains(d.whole, ","):
			return d, errAmbiguous
		}
	}
	// Only the last mark can be the decimal one, and only if it stands once.
	if i := strings.LastIndexAny(d.whole, ".,"); i >= 0 && strings.IndexByte(d.whole, d.whole[i]) == i {
		if d.whole, d.fraction = d.whole[:i], d.whole[i+1:]; !digits(d.fraction) {
			return d, errNotNumber
		}
		if d.whole == "" {
			d.whole = "0"
		}
	}
	for _, mark := range []string{",", ".", " ", "\u00a0", "\u202f", "\u2009", "'", "’"} {
		if strings.Contains(d.whole, mark) && grouped.MatchString(strings.ReplaceAll(d.whole, mark, "_")) {
			d.whole = strings.ReplaceAll(d.whole, mark, "")
		}
	}
	if !digits(d.whole) {
		return d, errNotNumber
	}
	return d, nil
}

func digits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// shifted moves the decimal mark to the right. What is left behind it must be zeros.
func (d decimal) shifted(places int, inexact string) (int64, error) {
	fraction := strings.TrimRight(d.fraction, "0")
	if len(fraction) > places {
		return 0, errors.New(inexact)
	}
	n, err := strconv.ParseInt(d.sign+d.whole+fraction+strings.Repeat("0", places-len(fraction)), 10, 64)
	if err != nil {
		return 0, errors.New("is too large for a 64-bit number")
	}
	return n, nil
}

// Whole reads a whole number.
func Whole(text string) (int64, error) {
	d, err := parseDecimal(text, neither)
	if err != nil {
		return 0, err
	}
	return d.shifted(0, "must be a whole number")
}

// Money gives minor units, of which a major unit has 100, and the currency sign
// if there is one. With minor, the text is in minor units already.
func Money(text string, minor bool) (amount int64, currency string, err error) {
	if !minor {
		return MoneyIn(text, "")
	}
	d, currency, err := parseAmount(text, neither)
	switch {
	case err != nil:
	case d.fraction != "" || currency != "":
		err = errors.New("has decimals or a currency sign, but its header says minor units: write 1850 for 18.50, or take _minor off the header")
	default:
		amount, err = d.shifted(0, "")
	}
	return amount, currency, err
}

// MoneyIn reads major units of a currency, and gives its minor units and any currency
// sign. It reads what AmountIn spells, so 1,500 is 1500 both in JPY and, as 1.500, in KWD.
func MoneyIn(text, currency string) (amount int64, sign string, err error) {
	places, mark, inexact := Decimals(currency), neither, "has more than two decimals: round it"
	if places == 0 {
		mark, inexact = thousandsMark, "has decimals, and its currency has none: round it"
	} else if places > 2 {
		mark, inexact = decimalPoint, fmt.Sprintf("has more than %d decimals: round it", places)
	}
	d, sign, err := parseAmount(text, mark)
	if errors.Is(err, errAmbiguous) && places > 2 {
		err = errors.New("is ambiguous, as its comma may mark thousands or decimals: write thousands without a separator, and decimals with a point")
	} else if err == nil {
		amount, err = d.shifted(places, inexact)
	}
	return amount, sign, err
}

func parseAmount(text string, mark reading) (d decimal, sign string, err error) {
	if i := strings.IndexFunc(text, func(r rune) bool { return unicode.Is(unicode.Sc, r) && r != '¢' }); i >= 0 {
		sign = string([]rune(text[i:])[0])
		before, after, _ := strings.Cut(text, sign)
		if strings.ContainsAny(before, "0123456789") && strings.ContainsAny(after, "0123456789") {
			return d, "", errNotNumber
		}
		text = strings.TrimSpace(before + after)
	}
	d, err = parseDecimal(text, mark)
	return d, sign, err
}
