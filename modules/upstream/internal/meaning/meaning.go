// Package meaning gives the parts of a tool's definition digests that are equal for
// different spellings of the same thing. What it doesn't know to be a spelling counts
// as a difference. It takes JSON that was decoded with json.Number, and modifies none.
//
// Pins store these digests, so a new rule would withdraw the tools that it applies to.
package meaning

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Digest stands for its parts, in their order.
func Digest(parts ...any) string {
	text, _ := json.Marshal(parts) // they are JSON values
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// OfHints takes a tool's annotations, and the title that it has with or without them.
func OfHints(hints map[string]any, title string) string {
	readOnly := hints["readOnlyHint"] == true
	kept := map[string]any{}
	for name, value := range hints {
		var saysNothing bool
		switch name {
		case "title":
			saysNothing = value == title || value == ""
		case "readOnlyHint":
			saysNothing = value == false
		case "openWorldHint":
			saysNothing = value == true
		case "destructiveHint":
			saysNothing = value == true || readOnly
		case "idempotentHint":
			saysNothing = value == false || readOnly
		}
		if !saysNothing && value != nil {
			kept[name] = value
		}
	}
	return ofData(kept)
}

// ofData is for a value that is no schema, in which every member and every order counts.
func ofData(value any) string { return Digest("data", withPlainNumbers(value)) }

func withPlainNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		return plainNumber(value)
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = withPlainNumbers(item)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(value))
		for name, member := range value {
			object[name] = withPlainNumbers(member)
		}
		return object
	}
	return value
}

// plainNumber gives the digits without outer zeros, and a power of ten. A float would take two
// large integers for one, and a big.Rat would write out 1e999999999.
func plainNumber(n json.Number) json.Number {
	mantissa, power, _ := strings.Cut(strings.ToLower(string(n)), "e")
	exponent, err := strconv.ParseInt(cmp.Or(power, "0"), 10, 32)
	if err != nil {
		return n
	}
	unsigned := strings.TrimPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	digits := strings.TrimRight(whole+fraction, "0")
	exponent += int64(len(whole) - len(digits))
	if digits = strings.TrimLeft(digits, "0"); digits == "" {
		return "0"
	}
	return json.Number(fmt.Sprintf("%s%se%d", strings.TrimSuffix(mantissa, unsigned), digits, exponent))
}
