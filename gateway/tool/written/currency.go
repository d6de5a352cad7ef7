package written

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Decimals is how many digits of an amount in the currency are minor units, by
// ISO 4217. Any other text has two.
//
// x/text/currency has the digits that are usually shown instead, such as none for
// IDR, and would change what stored amounts mean.
func Decimals(currency string) int {
	switch strings.ToUpper(currency) {
	case "BIF", "CLP", "DJF", "GNF", "ISK", "JPY", "KMF", "KRW", "PYG", "RWF", "UGX", "UYI", "VND", "VUV", "XAF", "XOF", "XPF":
		return 0
	case "BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND":
		return 3
	case "CLF", "UYW":
		return 4
	}
	return 2
}

// Amount is AmountIn for a currency with two decimals.
func Amount(minor int64) string { return AmountIn(minor, "") }

// AmountIn spells minor units without the currency's code: 1500 is 15.00 in EUR,
// 1,500 in JPY and 1.500 in KWD.
func AmountIn(minor int64, currency string) string {
	places := Decimals(currency)
	if places == 0 {
		return humanize.Comma(minor)
	}
	unit, _ := strconv.ParseInt("1"+strings.Repeat("0", places), 10, 64)
	sign, major, rest := "", minor/unit, minor%unit
	if minor < 0 {
		sign, major, rest = "-", -major, -rest
	}
	return fmt.Sprintf("%s%s.%0*d", sign, humanize.Comma(major), places, rest)
}
