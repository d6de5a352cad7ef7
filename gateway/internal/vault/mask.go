package vault

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// An entry is one distinct value of a result.
type entry struct {
	Value
	key   valueKey
	label string

	// token is empty until one is found or issued. stored says that its row
	// needs no write.
	token  string
	stored bool
}

// SpansFor returns those of a result's spans that a caller gets tokens for.
func SpansFor(caller tool.Caller, spans []tool.Span) []tool.Span {
	switch {
	case caller.Masked():
		return spans
	case caller.IsAgent():
		return slices.DeleteFunc(slices.Clone(spans), func(span tool.Span) bool { return span.Hidden == nil })
	default:
		return nil
	}
}

// Mask returns the JSON of a result with a token for each personal value. New
// tokens are written in tx, or if it is nil in a transaction of their own.
func (v *Vault) Mask(ctx context.Context, tx *store.Tx, result tool.Result) (json.RawMessage, error) {
	bySpan, entries, err := v.collect(result)
	if err != nil {
		return nil, err
	}
	issue := func(tx *store.Tx) error { return v.issue(ctx, tx, entries) }
	if tx != nil {
		err = issue(tx)
	} else if _, err = v.find(ctx, v.store, entries, ""); err == nil {
		if entries = unstored(entries); len(entries) > 0 {
			err = v.store.Write(ctx, issue)
		}
	}
	if err != nil {
		return nil, err
	}

	masked, end := make([]byte, 0, len(result.JSON)), 0
	for i, span := range result.Personal {
		masked, end = append(masked, result.JSON[end:span.Start]...), span.End
		if span.InText {
			masked = appendApart(masked, bySpan[i].token, result.JSON[end:])
		} else {
			masked = strconv.AppendQuote(masked, bySpan[i].token)
		}
	}
	return append(masked, result.JSON[end:]...), nil
}

// appendApart keeps a token from its neighbours in a JSON string. Joined to a word it
// could not be restored, and before a digit it would be somebody else's.
func appendApart(text []byte, token string, rest []byte) []byte {
	if n := len(text); n > 0 && inWord(text[n-1]) && !endsInSpace(text) {
		text = append(text, ' ')
	}
	text = append(text, token...)
	if len(rest) > 0 && inWord(rest[0]) {
		text = append(text, ' ')
	}
	return text
}

func inWord(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

func endsInSpace(text []byte) bool {
	last := string(text[max(len(text)-2, 0):])
	return last == `\n` || last == `\r` || last == `\t`
}

func (v *Vault) collect(result tool.Result) (bySpan, distinct []*entry, err error) {
	byText, keyOf, end := map[string]*entry{}, v.keyer(), 0
	for _, span := range result.Personal {
		if span.Start < end || span.End <= span.Start || span.End > len(result.JSON) {
			return nil, nil, fmt.Errorf("the personal value of %s is out of place in the result", span.Field)
		}
		end = span.End
		raw := result.JSON[span.Start:span.End]
		if span.InText {
			raw = slices.Concat([]byte{'"'}, raw, []byte{'"'})
		}
		text := string(raw)
		if raw[0] == '"' && json.Unmarshal(raw, &text) != nil {
			return nil, nil, fmt.Errorf("the personal value of %s is not one JSON value", span.Field)
		}
		if span.Hidden != nil {
			text = *span.Hidden
		}
		e := byText[text]
		if e == nil {
			e = &entry{Value: Value{Text: text}, key: keyOf(text), label: strings.ToUpper(span.Field)}
			byText[text], distinct = e, append(distinct, e)
		}
		e.Lookup = e.Lookup || span.Lookup
		bySpan = append(bySpan, e)
	}
	return bySpan, distinct, nil
}
