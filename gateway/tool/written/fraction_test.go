package written

import (
	"encoding/json"
	"testing"

	"pgregory.net/rapid"
)

func TestDecimalsAndPercentages(t *testing.T) {
	for text, want := range map[string]json.Number{
		"1.5": "1.5", "1,50": "1.5", "1.125": "1.125", "0,125": "0.125", "1 234,5": "1234.5", "(2)": "-2", "-0.0": "0", "1,234,567": "1234567", "1,125": "", "1e3": "",
		"1.000": "", "-1.500": "", "12.250": "", "1.2500": "1.25", "0.500": "0.5", "1234.500": "1234.5", "1.000,5": "1000.5",
	} {
		if got, err := Decimal(text); (err == nil) != (want != "") || err == nil && got != want {
			t.Errorf("Decimal(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
	for text, want := range map[string]json.Number{"19": "1900", "19 %": "1900", "8,875%": "887.5", "0.001": "0.1", "-5": "-500", "%": "", "high": ""} {
		got, err := Percent(text)
		if got != want || (err == nil) != (want != "") {
			t.Errorf("Percent(%q) = %q, %v; want %q", text, got, err, want)
		}
		if back, _ := Percent(AsPercent(got)); err == nil && back != got {
			t.Errorf("%s is shown as %s", got, AsPercent(got))
		}
	}
}

func TestAmountsHaveTheirCurrencysDecimals(t *testing.T) {
	for currency, want := range map[string]string{"EUR": "15.00", "IDR": "15.00", "": "15.00", "JPY": "1,500", "KWD": "1.500", "CLF": "0.1500"} {
		if got := AmountIn(1500, currency); got != want {
			t.Errorf("1500 %s is %s, want %s", currency, got, want)
		}
	}
	for text, currency := range map[string]string{"15.5": "JPY", "1,500": "KWD", "1.2345": "KWD", "1.500": "EUR"} {
		if got, _, err := MoneyIn(text, currency); err == nil {
			t.Errorf("%s %s is read as %d", text, currency, got)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		minor, currency := rapid.Int64().Draw(t, "minor"), rapid.SampledFrom([]string{"EUR", "JPY", "KWD", "CLF"}).Draw(t, "currency")
		if got, _, err := MoneyIn(AmountIn(minor, currency), currency); got != minor || err != nil {
			t.Fatalf("%s is read as %d, %v", AmountIn(minor, currency), got, err)
		}
	})
}
