package written

import (
	"fmt"
	"strings"

	"golang.org/x/text/currency"
)

// IsSignOf reports whether a sign such as $ can stand for the currency with this ISO code.
func IsSignOf(sign, code string) bool {
	unit, err := currency.ParseISO(code)
	return err == nil && sign != "" && strings.HasSuffix(fmt.Sprint(currency.NarrowSymbol(unit)), sign)
}
