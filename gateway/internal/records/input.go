package records

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/gateway/tool/written"
)

// An Input is one field of a form.
type Input struct {
	*Field

	// Value is as it was typed, and Was as it stood at the form's Version. Only
	// what differs is sent.
	Value, Was string

	// Clear empties a secret or a closed ref, which a blank leaves alone.
	Clear bool

	// A ref is one of Choices, or else is typed: then Typed is the name of the
	// record that Value is the id of, or what Matches were found for.
	Choices, Matches []Choice
	Typed            string
	ByName           bool

	// Path is the name of its form element.
	Path  string
	Error string

	// Stored is false in a new record or line, where defaults apply.
	Stored bool

	// following says that Save left the value to the default of a changed ref.
	following bool

	// forced inputs are sent even if they are blank, as they start from no one value.
	forced bool

	// SetsCurrency marks the input that decides the currency of an amount.
	SetsCurrency bool

	// An amount's Value is in currency, and its Was in wasCurrency.
	currency    denomination
	wasCurrency string
}

func inputsOf(fields []*Field, r record) (inputs []*Input) {
	for _, f := range fields {
		in := &Input{Field: f, Value: f.formValue(r), Was: f.formValue(r), Stored: r.id() != ""}
		if in.Stored {
			in.wasCurrency = f.currency(r)
		}
		inputs = append(inputs, in)
	}
	return inputs
}

// Basis is the value of the form element "was": Was, and after a space an amount's currency.
func (in *Input) Basis() string {
	if in.wasCurrency == "" {
		return in.Was
	}
	return in.Was + " " + in.wasCurrency
}

// touched reports whether the input holds anything that the store does not.
func (in *Input) touched() bool {
	return in.Value != in.Was || in.Clear || in.forced || in.Value == "" && in.Typed != "" || !in.Stored && in.Value != ""
}

func (in *Input) blank() bool { return strings.TrimSpace(in.Value) == "" }

// follows reports whether the update gives the input its default again, as a
// ref among the others names another record now.
func (in *Input) follows(others []*Input) bool {
	return slices.ContainsFunc(others, func(ref *Input) bool {
		return slices.Contains(in.Follows, ref.Name) && ref.Was != "" && !ref.blank() && ref.Value != ref.Was
	})
}

// Multiline is true also for text that a one-line element would mangle.
func (in *Input) Multiline() bool {
	return in.Kind == recordapi.Longtext || strings.Contains(in.Value, "\n")
}

// Listed reports whether the input is a select element.
func (in *Input) Listed() bool { return in.Choices != nil }

// Clearable reports whether the input needs a checkbox to be emptied.
func (in *Input) Clearable() bool {
	return !in.Required && (in.Secret() && in.Stored || in.Closed && in.Was != "")
}

// IfBlank says what fills a blank, if anything does.
func (in *Input) IfBlank() string {
	switch {
	case in.Closed && in.Was != "":
		return closedName
	case !in.HasDefault || in.Stored:
		return ""
	case in.Default == nil || in.Kind == recordapi.Ref:
		return "Automatic"
	case in.Numeric():
		return "Default: " + in.figure(json.Number(fmt.Sprint(in.Default)), in.currency.code)
	default:
		return "Default: " + in.show(record{in.Name: in.Default})
	}
}

// Placeholder says what a blank means, or else how to fill it.
func (in *Input) Placeholder() string {
	switch {
	case in.IfBlank() != "":
		return in.IfBlank()
	case in.Closed:
		return "Paste its link"
	case in.isAmount() && (in.Unit() == "" || in.Unit() == hiddenCurrency):
		return ""
	case in.isAmount():
		return "Like " + written.AmountIn(18*int64(math.Pow10(written.Decimals(in.Unit()))), in.Unit())
	case in.Example() != "":
		return "Like " + in.Example()
	default:
		return ""
	}
}

// Hint is the Description, less a first sentence that only repeats the label.
func (in *Input) Hint() string { return strings.TrimPrefix(in.Description, in.Label+".") }

// Needed reports whether a blank is refused.
func (in *Input) Needed() bool {
	return in.Required && (in.Stored && !in.Secret() || !in.Stored && !in.HasDefault)
}
