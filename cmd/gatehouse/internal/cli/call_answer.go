package cli

import (
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// answerLevels is how many levels of an answer get a line for each item. With two,
// each row of a result and each field of a record has one line.
const answerLevels = 2

// printAnswer prints a JSON object with its numbers and names as they are.
func printAnswer(w io.Writer, answer jsontext.Value) error {
	var out strings.Builder
	decoder := jsontext.NewDecoder(strings.NewReader(string(answer)), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err := layOut(&out, decoder, 0); err != nil {
		return err
	}
	return printEscaped(w, out.String())
}

// layOut writes the decoder's next value.
func layOut(out *strings.Builder, decoder *jsontext.Decoder, level int) error {
	kind := decoder.PeekKind()
	if level == answerLevels || kind != '{' && kind != '[' {
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		// A json column keeps its own white space.
		value = value.Clone()
		err = value.Compact()
		out.Write(value)
		return err
	}

	bracket := func() error {
		token, err := decoder.ReadToken()
		if err == nil {
			out.WriteString(token.String())
		}
		return err
	}
	if err := bracket(); err != nil {
		return err
	}
	newLine, separator := "\n"+strings.Repeat("  ", level), ""
	for next := decoder.PeekKind(); next != '}' && next != ']'; next = decoder.PeekKind() {
		out.WriteString(separator + newLine + "  ")
		separator = ","
		if kind == '{' {
			if err := layOut(out, decoder, level+1); err != nil {
				return err
			}
			out.WriteString(": ")
		}
		if err := layOut(out, decoder, level+1); err != nil {
			return err
		}
	}
	if separator != "" {
		out.WriteString(newLine)
	}
	return bracket()
}
