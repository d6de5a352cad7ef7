package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/currency"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
	"github.com/gatehouse/gatehouse/gateway/tool/written"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// currencyMark finds an ISO code or a sign, before or after the digits.
var currencyMark = regexp.MustCompile(`\b[A-Za-z]{3}|[A-Za-z]{3}\b|\p{Sc}`)

// An Amount is a cell of money, whose minor units depend on its record's currency.
type Amount struct {
	column *column
	number string

	// code is an ISO code, and sign a currency sign. A cell has at most one of them.
	code, sign string
}

func (c *column) amount(cell string, t csvfile.CellType) Amount {
	a, mark := Amount{column: c, number: exact(cell, t)}, t.Currency
	if found := currencyMark.FindString(cell); found != "" && found != "¢" {
		before, after, _ := strings.Cut(cell, found)
		if !strings.ContainsFunc(before, unicode.IsDigit) || !strings.ContainsFunc(after, unicode.IsDigit) {
			mark, a.number = found, strings.TrimSpace(before+after)
		}
	}
	if unit, err := currency.ParseISO(mark); err == nil {
		a.code = unit.String()
	} else if strings.ContainsFunc(mark, unicode.IsLetter) {
		a.number = cell
	} else {
		a.sign = strings.ReplaceAll(mark, "￥", "¥")
	}
	return a
}

// Field is the one that the amount is for.
func (a Amount) Field() *model.Field { return a.column.field }

// Other is the currency that the cell names, if the amount can't be taken as one in the assumed currency.
func (a Amount) Other(assumed Currency) string {
	if !a.contradicts(assumed) {
		return ""
	}
	return cmp.Or(a.code, usualCurrency(a.sign))
}

// contradicts lets a sign pass where nobody has chosen a currency by its code, unless it would change the minor units.
func (a Amount) contradicts(assumed Currency) bool {
	switch {
	case a.code != "":
		return !strings.EqualFold(a.code, assumed.Code)
	case a.sign == "" || written.IsSignOf(a.sign, assumed.Code):
		return false
	}
	return assumed.Chosen && threeLetters.MatchString(assumed.Code) || written.Decimals(usualCurrency(a.sign)) != written.Decimals(assumed.Code)
}

// In gives the minor units in the record's currency.
func (a Amount) In(assumed Currency) (int64, *tool.Problem) {
	minor, err := a.read(assumed)
	if err != nil {
		return 0, new(a.column.problem(err))
	}
	return minor, nil
}

func (a Amount) read(assumed Currency) (minor int64, err error) {
	c, code := a.column, assumed.Code
	if c.minor {
		minor, _, err = written.Money(a.number+a.sign, true)
	} else {
		minor, _, err = written.MoneyIn(a.number, code)
	}
	switch other := a.Other(assumed); {
	case other != "" && written.Decimals(other) != written.Decimals(code):
		return 0, fmt.Errorf("is in %s, which has other decimals than the record's currency: convert it, or give the record that currency", other)
	case other != "":
		return 0, fmt.Errorf("is in %s, which is not the record's currency: convert it, or give the record that currency", other)
	case a.contradicts(assumed):
		return 0, errors.New("has a sign that is not that of the record's currency: convert it, or write its ISO code in place of the sign")
	case err != nil:
		return 0, err
	case a.sign == "":
	case c.mixes(a, code):
		return 0, errors.New("has another currency sign than the rows above: convert it, or remove the signs")
	}
	return minor, nil
}

// mixes reports whether amounts of one currency have had another sign.
func (c *column) mixes(a Amount, code string) bool {
	if c.signs == nil {
		c.signs = map[string]string{}
	}
	c.signs[code] = cmp.Or(c.signs[code], a.sign)
	return c.signs[code] != a.sign
}
