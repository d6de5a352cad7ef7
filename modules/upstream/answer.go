package upstream

import (
	"bytes"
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
	Value   any    `json:"value,omitempty"`
	Content []any  `json:"content,omitempty"`
}

// serverResult is the start of every result that carries the server's text.
func (t proxiedTool) serverResult() (result tool.Result) {
	if t.spec.Untrusted {
		result.Untrusted = t.name()
	}
	return result
}

func (t proxiedTool) answered(a remote.Answer) (result tool.Result, err error) {
	result = t.serverResult()
	b := body{Status: "ok", Value: a.Structured, Content: slices.DeleteFunc(a.Content, func(block any) bool { return repeats(block, a.Structured) })}
	if a.IsError {
		b.Status, b.Error = "error", t.name()+" reported an error"
		return result, &tool.Error{Class: classUpstream, Message: b.Error, Body: b}
	}
	result.JSON, err = encode(b, "")
	return result, err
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

func (t proxiedTool) failed(f *remote.Failure) (tool.Result, error) {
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
	e.Body = body{Status: "error", Error: e.Message, Content: []any{map[string]string{"type": "text", "text": f.Said}}}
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
