// Package contract holds providers to the rules of package tool, so that a
// provider's mistake fails one call, and the rest of the gateway need not doubt
// what it is handed.
package contract

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// Guard runs a provider's code, and turns its panic into an error.
func Guard[T any](f func() (T, error)) (result T, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	result, err = f()
	if known, ok := errors.AsType[*tool.Error](err); ok && known == nil {
		err = errors.New("the provider returned a nil *tool.Error as its error")
	}
	return result, err
}

// Step returns a step as the dispatcher may trust it. Only a write is ever held
// or gets a transaction, so a step that asks for either is one.
func Step(step tool.Step) (tool.Step, error) {
	step.Writes = step.Writes || step.Hold != nil || step.InStore
	if step.Denial == nil && step.Run == nil {
		return step, errors.New("the step has neither Run nor a Denial")
	}
	return step, checkBudget(step.Budget)
}

// checkBudget keeps a name that the store can't take from failing the commit that all calls share.
func checkBudget(b *tool.Budget) error {
	if b != nil && (b.Name == "" || len(b.Name) > 200 || !utf8.ValidString(b.Name) || strings.ContainsRune(b.Name, 0)) {
		return errors.New("a budget's name must be text of 1 to 200 bytes")
	}
	return nil
}

const space = " \t\r\n"

// Result returns a result whose JSON can be spliced into an answer: one object,
// from its first byte to its last, on one line. No JSON at all is {}.
func Result(result tool.Result) (tool.Result, error) {
	object := bytes.TrimLeft(result.JSON, space)
	if cut := len(result.JSON) - len(object); cut > 0 {
		result.Personal = slices.Clone(result.Personal)
		for i := range result.Personal {
			result.Personal[i].Start -= cut
			result.Personal[i].End -= cut
		}
	}
	if object = bytes.TrimRight(object, space); len(object) == 0 {
		object = []byte("{}")
	}
	if object[0] != '{' || !jsontext.Value(object).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return result, errors.New("the result's JSON is not one valid object")
	}
	// A line break would end a message on stdio. In valid JSON it is mere space,
	// and a blank in its place keeps the spans where they are.
	for _, lineBreak := range [][]byte{{'\n'}, {'\r'}} {
		if bytes.Contains(object, lineBreak) {
			object = bytes.ReplaceAll(object, lineBreak, []byte{' '})
		}
	}
	result.JSON = object
	return result, errors.Join(checkSpans(result), checkBudget(result.Budget))
}

func checkSpans(result tool.Result) error {
	end := 0
	for _, span := range result.Personal {
		if span.Start < end || span.End <= span.Start || span.End > len(result.JSON) {
			return fmt.Errorf("the personal value of %s is out of place in the result", span.Field)
		}
		end = span.End
	}
	return nil
}

// Object encodes a value that must give a JSON object. It leaves < and > as they
// are, for a model or a person to read.
func Object(value any) (json.RawMessage, error) {
	return Guard(func() (json.RawMessage, error) {
		var b bytes.Buffer
		encoder := json.NewEncoder(&b)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(value); err != nil {
			return nil, err
		}
		if b.Bytes()[0] != '{' {
			return nil, fmt.Errorf("a %T does not encode as a JSON object", value)
		}
		return bytes.TrimSuffix(b.Bytes(), []byte("\n")), nil
	})
}
