package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A mailer is a rig whose tool "mail" answers as a test tells it to.
type mailer struct {
	*rig
	answer   atomic.Pointer[mcp.CallToolResult]
	received atomic.Pointer[json.RawMessage]
}

func newMailer(t *testing.T, schema, keys string) *mailer {
	m := &mailer{rig: newRig(t, nil)}
	m.answer.Store(&mcp.CallToolResult{})
	m.server.AddTool(&mcp.Tool{Name: "mail", InputSchema: json.RawMessage(schema)}, func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		m.received.Store(&call.Params.Arguments)
		return m.answer.Load(), nil
	})
	m.must(m.upgrade(keys))
	return m
}

func (m *mailer) upgrade(keys string) error {
	_, err := m.modules.Upgrade(m.Context(), "ada", m.sourceWith(keys))
	return err
}

func (m *mailer) sourceWith(keys string) registry.Source {
	source := m.source("1m")
	source.Text += "[[tool]]\nname = \"mail\"\ngroup = \"far.user\"\n" + keys + "\n"
	return source
}

// say sets the answer. structured may be empty.
func (m *mailer) say(isError bool, structured string, texts ...string) {
	answer := &mcp.CallToolResult{IsError: isError}
	if structured != "" {
		answer.StructuredContent = json.RawMessage(structured)
	}
	for _, text := range texts {
		answer.Content = append(answer.Content, &mcp.TextContent{Text: text})
	}
	m.answer.Store(answer)
}

// reject has the server answer with an error of the protocol.
func (m *mailer) reject(message string) {
	m.fault.Store(new(fault(func(w http.ResponseWriter, _ *http.Request, id json.RawMessage) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":%s}}`, id, marshal(message))
	})))
}

func marshal(value any) string {
	text, err := encode(value, "")
	if err != nil {
		panic(err)
	}
	return string(text)
}

// tokens are a vault, by name.
type tokens map[string]string

var tokenForm = regexp.MustCompile(`\b[A-Z_]+_\d+\b`)

func (v tokens) Restore(_ context.Context, text string) (restored string, found []tool.Token, err error) {
	restored = tokenForm.ReplaceAllStringFunc(text, func(name string) string {
		value, ok := v[name]
		if !ok {
			return name
		}
		found = append(found, tool.Token{Name: name})
		return value
	})
	return restored, found, nil
}

// A keepingVault has an outbox. Its tokens that start with EMAIL are for lookup.
type keepingVault struct {
	tokens
	sent map[string][]tool.SentValue
}

func newKeepingVault(values tokens) keepingVault {
	return keepingVault{values, map[string][]tool.SentValue{}}
}

func (v keepingVault) Restore(ctx context.Context, text string) (string, []tool.Token, error) {
	restored, found, err := v.tokens.Restore(ctx, text)
	for i := range found {
		found[i].Lookup = found[i].Field() == "email"
	}
	return restored, found, err
}

func (v keepingVault) Sending(recipient string, tokens []tool.Token) {
	for _, token := range tokens {
		v.sent[recipient] = append(v.sent[recipient], tool.SentValue{Text: v.tokens[token.Name], Field: token.Field(), Lookup: token.Lookup})
	}
}

func (v keepingVault) Sent(_ context.Context, recipient string) ([]tool.SentValue, error) {
	return v.sent[recipient], nil
}

func (m *mailer) prepare(vault tool.Vault, args string) tool.Step {
	call := tool.Call{Caller: tool.Caller{Credential: "agent"}, Vault: vault}
	m.must(json.Unmarshal([]byte(args), &call.Args))
	before := marshal(call.Args)
	step, err := m.find("mail").Prepare(m.Context(), call)
	if m.must(err); marshal(call.Args) != before {
		m.Errorf("the arguments %s were modified", before)
	}
	return step
}

// mail returns an agent's answer or error, with what mark makes of each span.
func (m *mailer) mail(vault tool.Vault, args string, mark func(tool.Span) string) string {
	result, err := m.prepare(vault, args).Run(m.Context(), tool.Scope{})
	if failure, ok := errors.AsType[*tool.Error](err); ok {
		return marshal(failure.Body)
	}
	m.must(err)
	var text strings.Builder
	end := 0
	for _, span := range result.Personal {
		if got := string(result.JSON[span.Start:span.End]); got != standIn || !span.InText {
			m.Errorf("a span has %s", got)
		}
		text.WriteString(string(result.JSON[end:span.Start]) + mark(span))
		end = span.End
	}
	return text.String() + string(result.JSON[end:])
}
