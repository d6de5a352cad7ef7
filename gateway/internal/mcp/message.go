package mcp

import (
	jsonv1 "encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/gatehouse/gatehouse/gateway/tool/jsonstring"
)

// A message is one JSON-RPC message, with the parameters of every method that
// the gateway answers itself.
type message struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  mcp.MCPMethod  `json:"method"`
	Params  struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
		Cursor    string         `json:"cursor"`
		RequestID jsontext.Value `json:"requestId"`
		Meta      struct {
			Version      string         `json:"io.modelcontextprotocol/protocolVersion"`
			Client       implementation `json:"io.modelcontextprotocol/clientInfo"`
			Capabilities jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities"`
		} `json:"_meta"`
	} `json:"params"`
	Result jsontext.Value `json:"result"`
	Error  jsontext.Value `json:"error"`

	raw []byte
}

// An implementation is a client or a server, by its own account.
type implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// isRequest tells a message that needs an answer from a notification, and from
// a response, which the gateway never asks for.
func (m *message) isRequest() bool { return m.Method != "" && m.ID != nil }

// parse is strict where encoding/json is not: that would turn invalid UTF-8
// into other text, and take a second "method" or a "Method" for the first.
func parse(raw []byte) (*message, *rpcError) {
	m := &message{raw: raw}
	if err := json.Unmarshal(raw, m); err != nil {
		if e, ok := errors.AsType[*json.SemanticError](err); ok {
			if e.JSONPointer == "" {
				return nil, &rpcError{Code: mcp.INVALID_REQUEST, Message: "a message must be a JSON object"}
			}
			code := mcp.INVALID_REQUEST
			if strings.HasPrefix(string(e.JSONPointer), "/params") {
				code = mcp.INVALID_PARAMS
			}
			return nil, &rpcError{id: salvageID(raw), Code: code, Message: fmt.Sprintf("%.200s has the wrong type", e.JSONPointer)}
		}
		return nil, &rpcError{id: salvageID(raw), Code: mcp.PARSE_ERROR, Message: notJSON(err)}
	}
	switch {
	case m.ID != nil && !isID(m.ID):
		return nil, &rpcError{Code: mcp.INVALID_REQUEST, Message: "an id must be a string or a number, of at most 256 bytes"}
	case m.JSONRPC != mcp.JSONRPC_VERSION:
		return nil, &rpcError{id: m.ID, Code: mcp.INVALID_REQUEST, Message: `"jsonrpc" must be "2.0"`}
	case m.Method == "" && m.Result == nil && m.Error == nil:
		return nil, &rpcError{id: m.ID, Code: mcp.INVALID_REQUEST, Message: `the message has no "method"`}
	case m.ID == nil && m.Method == mcp.MethodToolsCall:
		return nil, &rpcError{Code: mcp.INVALID_REQUEST, Message: `tools/call needs an "id", so nothing ran`}
	}
	return m, nil
}

func notJSON(err error) string {
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Sprintf("the message is not valid JSON: %v, at byte %d", e.Err, e.ByteOffset)
	}
	return "the message is not valid JSON"
}

func isID(v jsontext.Value) bool { return len(v) <= 256 && (v.Kind() == '"' || v.Kind() == '0') }

// salvageID lets a client match a refusal to its request where it can.
func salvageID(raw []byte) jsontext.Value {
	var lenient struct {
		ID jsonv1.RawMessage `json:"id"`
	}
	if jsonv1.Unmarshal(raw, &lenient) != nil || !isID(jsontext.Value(lenient.ID)) || !jsontext.Value(lenient.ID).IsValid() {
		return nil
	}
	return jsontext.Value(lenient.ID)
}

// An rpcError is a JSON-RPC error response.
type rpcError struct {
	id      jsontext.Value
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data,omitempty"`
}

func (e *rpcError) encode() []byte {
	encoded, _ := jsonv1.Marshal(e) // Data is only ever the library's plain struct
	return append(append(openResponse(nil, e.id, "error"), encoded...), '}')
}

// openResponse writes a response up to the value of its result or error.
func openResponse(b []byte, id jsontext.Value, member string) []byte {
	if id == nil {
		id = jsontext.Value("null")
	}
	b = append(append(b, `{"jsonrpc":"2.0","id":`...), id...)
	return append(append(append(b, `,"`...), member...), `":`...)
}

func appendString(b []byte, text string) []byte { return jsonstring.Append(b, []byte(text)) }

func (m *message) rawParams() jsonv1.RawMessage {
	var envelope struct {
		Params jsontext.Value `json:"params"`
	}
	_ = json.Unmarshal(m.raw, &envelope) // parse has accepted the same bytes
	return jsonv1.RawMessage(envelope.Params)
}
