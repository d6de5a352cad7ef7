package rights

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// An argumentReader collects what is wrong with a call's arguments.
type argumentReader struct {
	tool.Call
	problems []tool.Problem

	// fault is a failure of the vault, which the caller can't fix.
	fault error
}

func (r *argumentReader) refuse(path, message string) {
	r.problems = append(r.problems, tool.Problem{Field: path, Message: message})
}

// An argument is one JSON value with its tokens restored.
type argument struct {
	value  any
	tokens []tool.Token

	// whole says that the value was one token and nothing else.
	whole bool
}

func (r *argumentReader) restore(ctx context.Context, path string, v any) (a argument, ok bool) {
	text, isText := v.(string)
	if !isText || r.Vault == nil {
		return argument{value: v}, true
	}
	restored, tokens, err := r.Vault.Restore(ctx, text)
	if ended, is := errors.AsType[*tool.Error](err); is {
		r.refuse(path, "can't be used: "+ended.Message)
	} else if err != nil {
		r.fault = err
	}
	return argument{restored, tokens, len(tokens) == 1 && tokens[0].Name == text}, err == nil
}

// parse says no more of a restored value than that it does not fit.
func (r *argumentReader) parse(path string, f *model.Field, a argument) (value any, ok bool) {
	if len(a.tokens) == 0 {
		value, err := f.Parse(fromText(f, a.value))
		if err != nil {
			r.refuse(path, err.Error())
		}
		return value, err == nil
	}
	value, err := f.Parse(fromText(f, a.value))
	if err != nil {
		r.refuse(path, "can't take what this mask token stands for: use a token that was read from a field of the same kind")
	}
	return value, err == nil
}

// fromText reads a number or a boolean that a token stood for, or that a client
// quoted. The gateway does the latter elsewhere, but can't where a schema admits
// text too: for a filter, a masked field or a row of a bulk call.
func fromText(f *model.Field, v any) any {
	text, _ := v.(string)
	switch f.Kind {
	case model.Number, model.Money:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
			return json.Number(text)
		}
	case model.Decimal:
		if json.Valid([]byte(text)) { // Field.Parse refuses all else
			return json.Number(text)
		}
	case model.Bool:
		return unquotedBool(v)
	}
	return v
}

func unquotedBool(v any) any {
	if v == "true" || v == "false" {
		return v == "true"
	}
	return v
}

// IsFreeText reports whether the field takes any text, and so a token in a sentence.
func IsFreeText(f *model.Field) bool { return f.Kind == model.Text || f.Kind == model.Longtext }
