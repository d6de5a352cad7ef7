package written

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
)

// Decimal reads a number that may have a fraction, as 1.5 or 1,5. Of what has two
// readings, it takes only what a page would write: 1.125, but neither 1,125 nor 1.500.
// For text that may come from elsewhere, ask Ambiguous first.
func Decimal(text string) (json.Number, error) {
	d, err := parseDecimal(text, decimalPoint)
	if Ambiguous(text) && (err != nil || strings.HasSuffix(d.fraction, "0")) {
		err = errors.New("is ambiguous, as its separator may mark thousands or decimals: write thousands without a separator, and decimals with a point and no zero at the end")
	}
	return d.number(0), err
}

// Ambiguous reports whether the only mark of a number may be for thousands or for decimals.
func Ambiguous(text string) bool {
	_, err := parseDecimal(text, neither)
	return errors.Is(err, errAmbiguous)
}

// Percent reads a percentage, with or without its sign, and gives basis points.
func Percent(text string) (json.Number, error) {
	d, err := parseDecimal(strings.Trim(text, "% \u00a0\u202f"), decimalMark)
	if err != nil {
		return "", errors.New("must be a percentage, such as 19 or 8.875")
	}
	return d.number(2), nil
}

// AsPercent spells basis points, which have no exponent, as a percentage without its sign.
func AsPercent(basisPoints json.Number) string {
	var d decimal
	digits, negative := strings.CutPrefix(basisPoints.String(), "-")
	if d.whole, d.fraction, _ = strings.Cut(digits, "."); negative {
		d.sign = "-"
	}
	return d.number(-2).String()
}

// number moves the decimal mark up to two places to the right, or to the left.
func (d decimal) number(places int) json.Number {
	digits, point := "00"+d.whole+d.fraction+"00", 2+len(d.whole)+places
	text := cmp.Or(strings.TrimLeft(digits[:point], "0"), "0")
	if fraction := strings.TrimRight(digits[point:], "0"); fraction != "" {
		text += "." + fraction
	}
	if d.sign == "-" && text != "0" {
		text = "-" + text
	}
	return json.Number(text)
}
