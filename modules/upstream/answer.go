package upstream

import (
	"bytes"
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/remote"
)

// A body nests what the server says, so that it can't pass for the gateway's word.
type body struct {
	Status  string `json:"status"`
	Error   string `json:"error,omitempty"`
	Note    string `json:"note,omitempty"`
	Value   any    `json:"value,omitempty"`
	Content []any  `json:"content,omitempty"`
}

// blocks is empty for an answer of mere text, which the gateway then need not read again.
func (b body) blocks() string {
	for _, block := range b.Content {
		if members, _ := block.(map[string]any); members["type"] != "text" {
			return "/content"
		}
	}
	return ""
}

// serverResult is the start of every result that carries the server's text.
func (t proxiedTool) serverResult() (result tool.Result) {
	if t.spec.Untrusted {
		result.Untrusted = t.name()
	}
	return result
}

func (t proxiedTool) answered(ctx context.Context, a remote.Answer, hide *hiding) (result tool.Result, err error) {
	result = t.serverResult()
	b := body{Status: "ok", Value: a.Structured, Content: slices.DeleteFunc(a.Content, func(block any) bool { return repeats(block, a.Structured) })}
	if a.IsError {
		b.Status, b.Error = "error", t.name()+" reported an error"
	}
	text, spans, err := hide.encode(ctx, b)
	switch {
	case err != nil:
		return result, err
	case a.IsError:
		return result, &tool.Error{Class: classUpstream, Message: b.Error, Body: text, Blocks: b.blocks()}
	}
	result.JSON, result.Personal, result.Blocks = text, spans, b.blocks()
	return result, nil
}

// withheld is no refusal, or the caller would repeat a write that has happened.
func (t proxiedTool) withheld(a remote.Answer) (tool.Result, error) {
	const why = "Its answer is withheld, as large requests were using the gateway's memory."
	if a.IsError {
		message := t.name() + " reported an error"
		return tool.Result{}, &tool.Error{Class: classUpstream, Message: message, Body: body{Status: "error", Error: message, Note: why}}
	}
	text, err := encode(body{Status: "ok", Note: "The call ran, so do not repeat it. " + why}, "")
	return tool.Result{JSON: text}, err
}

// repeats finds the text block that MCP has servers send beside a structured result.
func repeats(block, structured any) bool {
	members, _ := block.(map[string]any)
	text, _ := members["text"].(string)
	if structured == nil || !json.Valid([]byte(text)) {
		return false
	}
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(&value) == nil && reflect.DeepEqual(value, structured)
}

func (t proxiedTool) failed(ctx context.Context, f *remote.Failure, hide *hiding) (tool.Result, error) {
	e := &tool.Error{Class: classUpstream, Message: t.describe(f)}
	switch {
	case f.MayHaveActed && t.spec.Writing():
		e.Class, e.Message = tool.ClassUncertain, e.Message+"; the write may have been applied, so check before you repeat it"
	case !f.MayHaveActed && !f.Final:
		e = unsent(e.Message)
	}
	if f.Said == "" {
		return tool.Result{}, e
	}
	said := body{Status: "error", Error: e.Message, Content: []any{map[string]any{"type": "text", "text": f.Said}}}
	// The class must reach the gateway, even if the server's words can't be passed on.
	if text, _, err := hide.encode(ctx, said); err == nil {
		e.Body = text
	}
	return t.serverResult(), e
}

// encode leaves < and > as they are, for a model or a person to read.
func encode(value any, indent string) ([]byte, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(value)
	return bytes.TrimSpace(b.Bytes()), err
}
