package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/modules/business/internal/decimal"
)

// The most characters that a value may have.
const (
	MaxText     = 1_000
	MaxLongtext = 100_000
)

// Parse turns a JSON value (a string, json.Number or bool; also an int64 or a
// decimal.Value) into a Record value. It gives nil for nil, and for "" where a string is expected. An
// error is a predicate, such as "must be one of a, b", that repeats no value.
func (f *Field) Parse(v any) (any, error) {
	if v == nil {
		return nil, nil
	}
	switch f.Kind {
	case Number:
		return parseInteger(v, "must be a whole number")
	case Decimal:
		return parseDecimal(v)
	case Money:
		return parseInteger(v, "must be a whole number of minor units, such as 1250 for 12.50")
	case Bool:
		if _, ok := v.(bool); !ok {
			return nil, errors.New("must be true or false")
		}
		return v, nil
	}
	text, isText := v.(string)
	if isText && text == "" {
		return nil, nil
	}
	switch f.Kind {
	case Date:
		return parseTime(text, time.DateOnly, time.DateOnly, "must be a date such as 2026-12-31")
	case Datetime:
		return parseTime(text, time.RFC3339, DatetimeLayout, "must be a time with its zone, such as 2026-12-31T09:30:00Z")
	case Select:
		if !slices.Contains(f.Options, text) {
			return nil, fmt.Errorf("must be one of %s", strings.Join(f.Options, ", "))
		}
		return v, nil
	}
	limit := MaxText
	if f.Kind == Longtext {
		limit = MaxLongtext
	}
	switch {
	case !isText && f.Kind == Ref:
		return nil, fmt.Errorf("must be the id of a record of %s", f.To.Name)
	case !isText:
		return nil, errors.New("must be text")
	case utf8.RuneCountInString(text) > limit:
		return nil, fmt.Errorf("must be at most %d characters long", limit)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return nil, errors.New("must be UTF-8 text with no NUL character")
	}
	if err := f.Provides.check(text); err != nil {
		return nil, err
	}
	return v, nil
}

// Encode spells a Record value exactly, and an empty one as "".
func (*Field) Encode(v any) string {
	if v == nil {
		return ""
	}
	return fmt.Sprint(v)
}

// Decode is the reverse of Encode.
func (f *Field) Decode(text string) any {
	switch {
	case text == "":
		return nil
	case f.Kind == Bool:
		return text == "true"
	case f.Kind == Number, f.Kind == Money:
		n, _ := strconv.ParseInt(text, 10, 64) // a column never changes to these kinds
		return n
	case f.Kind == Decimal:
		n, _ := decimal.Parse(text) // it was a Decimal or a Number
		return n
	}
	return text
}

func parseDecimal(v any) (any, error) {
	switch v.(type) {
	case decimal.Value:
		return v, nil
	case int64, json.Number:
		n, err := decimal.Parse(fmt.Sprint(v))
		if err != nil {
			return nil, err
		}
		return n, nil
	}
	return nil, decimal.ErrSyntax
}

func parseInteger(v any, expected string) (any, error) {
	switch v := v.(type) {
	case decimal.Value:
		return parseInteger(json.Number(v.String()), expected)
	case int64:
		return v, nil
	case json.Number:
		// JSON Schema counts 2.0 as an integer, and some clients write it so.
		whole, fraction, _ := strings.Cut(v.String(), ".")
		n, err := strconv.ParseInt(whole, 10, 64)
		if errors.Is(err, strconv.ErrRange) {
			return nil, errors.New("is too large for a 64-bit integer")
		}
		if err == nil && strings.Trim(fraction, "0") == "" {
			return n, nil
		}
	}
	return nil, errors.New(expected)
}

func parseTime(text, from, to, expected string) (any, error) {
	t, err := time.Parse(from, text)
	// Other years would not sort as text.
	if t = t.UTC(); err != nil || t.Year() < 1 || t.Year() > 9999 {
		return nil, errors.New(expected)
	}
	return t.Format(to), nil
}
