package sheet

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/currency"

	"github.com/gatehouse/gatehouse/gateway/tool/written"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// A Currency is the one that a record has, or will have.
type Currency struct {
	Code string

	// Chosen is false if neither the record nor the company names one.
	Chosen bool
}

// usualCurrency is the one that a sign means where the record's currency has another sign.
func usualCurrency(sign string) string { return usualCurrencies[sign] }

var usualCurrencies = map[string]string{
	"$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₩": "KRW", "₫": "VND", "₲": "PYG", "₹": "INR",
	"₽": "RUB", "₺": "TRY", "₪": "ILS", "₴": "UAH", "₦": "NGN", "₱": "PHP", "฿": "THB",
}

// currencyWords gives a code, or the sign for a word that several currencies share.
var currencyWords = map[string]string{
	"euro": "EUR", "dollar": "$", "pound": "£", "￥": "¥", "yen": "JPY", "japanese yen": "JPY", "yuan": "CNY", "renminbi": "CNY", "rmb": "CNY",
	"us$": "USD", "us dollar": "USD", "ca$": "CAD", "canadian dollar": "CAD", "a$": "AUD", "au$": "AUD", "australian dollar": "AUD",
	"nz$": "NZD", "hk$": "HKD", "mx$": "MXN", "r$": "BRL", "sterling": "GBP", "pound sterling": "GBP", "pounds sterling": "GBP", "british pound": "GBP",
	"swiss franc": "CHF", "sfr": "CHF", "indian rupee": "INR", "zł": "PLN", "kč": "CZK",
}

var (
	threeLetters = regexp.MustCompile(`^[A-Za-z]{3}$`)
	capitalCode  = regexp.MustCompile(`\b[A-Z]{3}\b`)
)

// A Sign in a currency's column may stand for several, as $ does.
type Sign string

// A SignCell is a Sign, and the field that it fills.
type SignCell struct {
	Field *model.Field
	Sign
}

// Code prefers the currency that the record would have without the cell.
func (s Sign) Code(assumed string) string {
	if written.IsSignOf(string(s), assumed) {
		return assumed
	}
	return usualCurrency(string(s))
}

// readCurrency gives the code of a cell in a currency's column, or else its sign.
func readCurrency(cell string, advice Advice) (code string, sign Sign, err error) {
	word := strings.Join(strings.Fields(strings.ToLower(strings.ReplaceAll(cell, ".", ""))), " ")
	for _, w := range []string{word, strings.TrimSuffix(word, "s")} {
		if meant := currencyWords[w]; meant != "" {
			cell = meant
		}
	}
	if usualCurrency(cell) != "" {
		return "", Sign(cell), nil
	} else if threeLetters.MatchString(cell) {
		return strings.ToUpper(cell), "", nil
	}
	// A code may stand beside its name or sign, as in "EUR (€)".
	if codes := capitalCode.FindAllString(cell, 2); len(codes) == 1 {
		if _, err := currency.ParseISO(codes[0]); err == nil {
			return codes[0], "", nil
		}
	}
	return "", "", fmt.Errorf("must be a currency's ISO code, such as EUR: write that, or %s", advice.LeaveOut)
}
