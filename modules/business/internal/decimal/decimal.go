// Package decimal has the exact numbers of a decimal field, and their form in a
// column. SQLite has no exact type, so both stores keep them as text that sorts
// as the numbers do.
package decimal

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

// Places is the most that a Value has after its point. Before it, a Value has the
// range of an int64, so every number field can become a decimal one.
const Places = 10

// The errors are predicates that repeat no value.
var (
	ErrSyntax   = errors.New("must be a number, such as 1.5")
	ErrPlaces   = fmt.Errorf("must have at most %d decimal places", Places)
	ErrTooLarge = errors.New("is too large: its whole part must fit a 64-bit integer")
)

// A Value is equal to another, by ==, exactly if the numbers are. The zero Value is 0.
type Value struct {
	// text is "" for 0, and otherwise has no exponent and no needless zero.
	text string
}

// jsonNumber bounds the digits and the exponent, and so the work of reading them.
var jsonNumber = regexp.MustCompile(`^-?\d{1,100}(\.\d{1,100})?([eE][-+]?\d{1,3})?$`)

// Parse reads a number as JSON spells it. It never rounds.
func Parse(text string) (Value, error) {
	if !jsonNumber.MatchString(text) {
		return Value{}, ErrSyntax
	}
	r, _ := new(big.Rat).SetString(text)
	if places, _ := r.FloatPrec(); places > Places {
		return Value{}, ErrPlaces
	}
	return FromRat(r)
}

// FromRat rounds to Places, half away from zero.
func FromRat(r *big.Rat) (Value, error) {
	r = Round(r, Places)
	if !new(big.Int).Quo(r.Num(), r.Denom()).IsInt64() {
		return Value{}, ErrTooLarge
	}
	if r.Sign() == 0 {
		return Value{}, nil
	}
	return Value{Spell(r, Places)}, nil
}

// Round rounds to a number of places that is not negative, half away from zero.
func Round(r *big.Rat, places int) *big.Rat {
	if r.IsInt() {
		return r
	}
	rounded, _ := new(big.Rat).SetString(r.FloatString(places))
	return rounded
}

// Spell rounds as Round does, and gives a JSON number with no needless zero.
func Spell(r *big.Rat, places int) string {
	if r = Round(r, places); r.IsInt() {
		return r.Num().String()
	}
	return strings.TrimRight(r.FloatString(places), "0")
}

// String is a JSON number. A whole one has no fraction.
func (v Value) String() string {
	if v.text == "" {
		return "0"
	}
	return v.text
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) { return []byte(v.String()), nil }

// Rat is the number, for arithmetic.
func (v Value) Rat() *big.Rat {
	r, _ := new(big.Rat).SetString(v.String())
	return r
}
