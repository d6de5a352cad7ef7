package decimal

import (
	"database/sql/driver"
	"fmt"
	"math/big"
	"strings"
)

// A column has the number plus 10^19, which is above zero, with 20 digits before
// the point: 1.5 is 10000000000000000001.5, and -1.5 is 09999999999999999998.5.
// This is a stored format.
const wholeDigits = 20

func offset() *big.Rat { return new(big.Rat).SetUint64(1e19) }

// Value implements driver.Valuer.
func (v Value) Value() (driver.Value, error) {
	text := v.String()
	if text[0] != '-' {
		whole, _, _ := strings.Cut(text, ".")
		return "1" + strings.Repeat("0", wholeDigits-1-len(whole)) + text, nil
	}
	text = Spell(new(big.Rat).Add(v.Rat(), offset()), Places)
	whole, _, _ := strings.Cut(text, ".")
	return strings.Repeat("0", wholeDigits-len(whole)) + text, nil
}

// FromColumn is the reverse of Value.Value.
func FromColumn(text string) Value {
	if digits, positive := strings.CutPrefix(text, "1"); positive {
		if digits = strings.TrimLeft(digits, "0"); strings.HasPrefix(digits, ".") {
			digits = "0" + digits
		}
		return Value{digits}
	}
	r, _ := new(big.Rat).SetString(text)
	return Value{Spell(r.Sub(r, offset()), Places)}
}

// ColumnOf is SQL that gives the column's form of a BIGINT.
func ColumnOf(integer string) string {
	// 10^19 is past a BIGINT, so it is done in halves. A leading 1 keeps their zeros.
	half := func(positive, negative string) string {
		return fmt.Sprintf(`substr(CAST(CASE WHEN %[1]s >= 0 THEN `+positive+` ELSE `+negative+` END AS TEXT), 2)`, integer)
	}
	return half(`11000000000 + %[1]s / 10000000000`, `10999999999 + (%[1]s + 1) / 10000000000`) + ` || ` +
		half(`10000000000 + %[1]s %% 10000000000`, `19999999999 + (%[1]s + 1) %% 10000000000`)
}

// SumColumns is SQL for the four cells that SumOf takes. Each third of the digits is
// added apart, which overflows only past 900 million rows.
func SumColumns(column string) []string {
	sum := func(digits string) string { return `CAST(SUM(CAST(` + digits + ` AS BIGINT)) AS BIGINT)` }
	return []string{
		sum(`substr(` + column + `, 1, 10)`),
		sum(`substr(` + column + `, 11, 10)`),
		sum(`substr(substr(` + column + `, 22) || '0000000000', 1, 10)`),
		`COUNT(` + column + `)`,
	}
}

// SumOf gives the sum of the values that are not empty, and their count.
func SumOf(cells []any) (sum *big.Rat, count int64) {
	third, digits := big.NewInt(1e10), new(big.Int)
	for _, cell := range cells[:3] {
		n, _ := cell.(int64) // NULL without values
		digits.Mul(digits, third).Add(digits, big.NewInt(n))
	}
	count, _ = cells[3].(int64)
	sum = new(big.Rat).SetFrac(digits, third)
	return sum.Sub(sum, new(big.Rat).Mul(offset(), big.NewRat(count, 1))), count
}
