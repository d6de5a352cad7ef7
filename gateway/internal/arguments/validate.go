package arguments

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// maxProblems keeps a refusal small enough for a model to read.
const maxProblems = 40

// validate names every bad argument and what it should be. It repeats no
// value, because its words also go to the audit log.
func (s *Schema) validate(args map[string]any) error {
	if e := hugeList(s.compiled, args); e != nil {
		return errors.New("invalid arguments: " + s.problems(nil, e)[0])
	}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(args))
	if !ok {
		return nil
	}
	problems := s.problems(nil, invalid)
	slices.Sort(problems)
	if problems = slices.Compact(problems); len(problems) > maxProblems {
		problems = append(problems[:maxProblems], fmt.Sprintf("and %d more", len(problems)-maxProblems))
	}
	return errors.New("invalid arguments: " + strings.Join(problems, "; "))
}

// hugeList finds a list that is far past its limit. The validator would go on to make an
// error of each item, which takes a hundred times their text.
func hugeList(schema *jsonschema.Schema, value any) *jsonschema.ValidationError {
	const huge = 10_000
	if schema == nil {
		return nil
	}
	switch value := value.(type) {
	case []any:
		if schema.MaxItems != nil && len(value) > max(*schema.MaxItems, huge) {
			return &jsonschema.ValidationError{ErrorKind: &kind.MaxItems{Got: len(value), Want: *schema.MaxItems}}
		}
		for i, item := range value {
			if e := hugeList(itemSchema(schema, i), item); e != nil {
				e.InstanceLocation = slices.Insert(e.InstanceLocation, 0, strconv.Itoa(i))
				return e
			}
		}
	case map[string]any:
		for name, member := range value {
			if e := hugeList(schema.Properties[name], member); e != nil {
				e.InstanceLocation = slices.Insert(e.InstanceLocation, 0, name)
				return e
			}
		}
	}
	return nil
}

func (s *Schema) problems(found []string, e *jsonschema.ValidationError) []string {
	at := func(more ...string) string {
		return fmt.Sprintf("`%.100s`", strings.Join(slices.Concat(e.InstanceLocation, more), "."))
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		for _, name := range k.Missing {
			found = append(found, at(name)+" is required")
		}
	case *kind.AdditionalProperties:
		names := make([]string, min(len(k.Properties), maxProblems))
		slices.Sort(k.Properties)
		for i := range names {
			names[i] = at(k.Properties[i])
		}
		found = append(found, fmt.Sprintf("unknown: %s (known here: %s)", strings.Join(names, ", "), s.propertiesAt(e.InstanceLocation)))
	case *kind.Type:
		found = append(found, fmt.Sprintf("%s must be %s, not %s", at(), strings.Join(k.Want, " or "), k.Got))
	case *kind.Enum:
		options, _ := json.Marshal(k.Want) // they were decoded from JSON
		found = append(found, fmt.Sprintf("%s must be one of %s", at(), options))
	case *kind.Pattern:
		found = append(found, fmt.Sprintf("%s must match %s", at(), k.Want))
	case *kind.Minimum:
		found = append(found, fmt.Sprintf("%s must be at least %s", at(), decimal(k.Want)))
	case *kind.Maximum:
		found = append(found, fmt.Sprintf("%s must be at most %s", at(), decimal(k.Want)))
	case *kind.MinLength:
		found = append(found, fmt.Sprintf("%s is too short: its length must be at least %d", at(), k.Want))
	case *kind.MaxLength:
		found = append(found, fmt.Sprintf("%s is too long: its length must be at most %d", at(), k.Want))
	case *kind.MinItems:
		found = append(found, fmt.Sprintf("%s has %d items, and needs at least %d", at(), k.Got, k.Want))
	case *kind.MaxItems:
		found = append(found, fmt.Sprintf("%s has %d items, and takes at most %d: split the call", at(), k.Got, k.Want))
	default:
		if len(e.Causes) == 0 {
			found = append(found, fmt.Sprintf("%s breaks the schema's %s", at(), strings.Join(k.KeywordPath(), "/")))
		}
		for _, cause := range e.Causes {
			if len(e.Causes) == 1 || !wantsBlank(cause) {
				found = s.problems(found, cause)
			}
		}
	}
	return found
}

// wantsBlank finds the branch that lets a value be null or "". That it should be
// one of them is no advice.
func wantsBlank(e *jsonschema.ValidationError) bool {
	switch k := e.ErrorKind.(type) {
	case *kind.Type:
		return slices.Equal(k.Want, []string{"null"})
	case *kind.MaxLength:
		return k.Want == 0
	default:
		return false
	}
}

func (s *Schema) propertiesAt(location []string) string {
	schema := s.compiled
	for _, step := range location {
		next := schema.Properties[step]
		if next == nil {
			next = schema.Items2020
		}
		if next == nil {
			return "see the schema"
		}
		schema = next
	}
	if len(schema.Properties) == 0 {
		return "none"
	}
	return strings.Join(slices.Sorted(maps.Keys(schema.Properties)), ", ")
}

// decimal takes a bound that was written as one.
func decimal(bound *big.Rat) string {
	digits, _ := bound.FloatPrec()
	return bound.FloatString(digits)
}
