package model

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/cases"

	"github.com/gatehouse/gatehouse/gateway/tool/written"
	"github.com/gatehouse/gatehouse/modules/business/internal/decimal"
)

// Show spells a Record value as people write it: 1,234.50, 19% or 25 Dec 2026. Money
// has the decimals of the currency, but not its code. An empty value gives "".
func (f *Field) Show(v any, currency string) string {
	if v != nil && f.Percent() {
		return written.AsPercent(json.Number(f.Encode(v))) + "%"
	}
	switch v := v.(type) {
	case decimal.Value:
		digits := strings.TrimPrefix(v.String(), "-")
		whole, _, _ := strings.Cut(digits, ".")
		n, _ := new(big.Int).SetString(whole, 10)
		return strings.Replace(v.String(), whole, humanize.BigComma(n), 1)
	case int64:
		if f.Kind != Money {
			return humanize.Comma(v)
		}
		return written.AmountIn(v, currency)
	case bool:
		if v {
			return "yes"
		}
		return "no"
	case string:
		switch f.Kind {
		case Date:
			return showTime(v, time.DateOnly, "2 Jan 2006")
		case Datetime:
			return showTime(v, DatetimeLayout, "2 Jan 2006, 15:04 UTC")
		}
		return v
	}
	return ""
}

func showTime(text, from, to string) string {
	t, err := time.Parse(from, text)
	if err != nil {
		return text
	}
	return t.Format(to)
}

// Label names the field for people: "List price" for list_price_minor.
func (f *Field) Label() string {
	switch f.Kind {
	case Money:
		return label(strings.TrimSuffix(f.Name, "_minor"))
	case Ref:
		return label(strings.TrimSuffix(f.Name, "_id"))
	case Number, Decimal:
		return label(strings.TrimSuffix(f.Name, "_bp"))
	}
	return label(f.Name)
}

// Label names the model for people: "Sale order" for sale_order.
func (m *Model) Label() string { return label(m.Name) }

// Label names the action for people: "Mark won" for mark_won.
func (a *Action) Label() string { return label(a.Name) }

func label(name string) string { return strings.ToUpper(name[:1]) + Words(name[1:]) }

// Words spells a name or an option inside a sentence.
func Words(name string) string { return strings.ReplaceAll(name, "_", " ") }

// Fold makes texts equal that differ only in case.
func Fold(text string) string { return cases.Fold().String(text) }

// Noun is the model's name inside a sentence.
func (m *Model) Noun() string { return Words(m.Name) }

// The lengths to which Truncate cuts a record's name, and any other value.
const (
	ShownName  = 60
	ShownValue = 200
)

// Truncate keeps the first characters of a text, and marks a cut with "…".
func Truncate(text string, runes int) string {
	if short := fmt.Sprintf("%.*s", runes, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}
