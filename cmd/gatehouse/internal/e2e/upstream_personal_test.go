package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const postManifest = `[module]
id = "post"
version = "1.0.0"
provider = "mcp"

[upstream]
url = %q

[[tool]]
name = "send"
group = "post.user"
personal = ["to", "body"]

[[tool]]
name = "send_registered"
group = "post.user"
approval = true
personal = ["to", "body"]

[[tool]]
name = "list_sent"
group = "post.user"
writes = false

[[tool]]
name = "contact"
group = "post.user"
writes = false
personal_results = ["email"]
`

type letter struct {
	To      string `json:"to"`
	Subject string `json:"subject"`
	Body    string `json:"body"`
}

// A postOffice is an MCP server built with the official SDK, which repeats what it is sent.
type postOffice struct {
	mu   sync.Mutex
	sent []letter
}

func (p *postOffice) letters() []letter {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.sent)
}

func (p *postOffice) send(_ context.Context, _ *mcp.CallToolRequest, l letter) (*mcp.CallToolResult, any, error) {
	if l.Subject == "bounce" {
		return nil, nil, fmt.Errorf("no mailbox %q", l.To)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sent = append(p.sent, l)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Sent to " + strings.ToUpper(l.To) + "."}}}, object{"letter": l, "all": p.sent}, nil
}

// addPostOffice returns the server and its manifest's path.
func addPostOffice(s *site) (*postOffice, string) {
	p, server := &postOffice{}, mcp.NewServer(&mcp.Implementation{Name: "post", Version: "1"}, nil)
	schema := json.RawMessage(`{"type":"object","properties":{"to":{"type":"string","format":"email","pattern":"@","minLength":10},
		"subject":{"type":"string"},"body":{"type":"string"}}}`)
	mcp.AddTool(server, &mcp.Tool{Name: "send", InputSchema: schema}, p.send)
	mcp.AddTool(server, &mcp.Tool{Name: "send_registered", InputSchema: schema}, p.send)
	mcp.AddTool(server, &mcp.Tool{Name: "list_sent"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return nil, object{"letters": p.letters()}, nil
	})
	mcp.AddTool(server, &mcp.Tool{Name: "contact"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return nil, object{"email": "grace@hopper.example"}, nil
	})
	far := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	s.t.Cleanup(far.Close)
	return p, s.file("post.toml", fmt.Sprintf(postManifest, far.URL))
}

func TestAnAgentMailsACustomerWhoseAddressItNeverSaw(t *testing.T) {
	eachStore(t, func(t *testing.T, s *site) {
		const groups, address, name = "post.user,base.user", "ada@lovelace.example", "Ada Lovelace"
		messages := make(chan string, 8)
		receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			messages <- string(body)
		}))
		t.Cleanup(receiver.Close)
		post, file := addPostOffice(s)
		srv := s.with("GATEHOUSE_WEBHOOK_URL=" + receiver.URL).serve()
		wantWords(t, s.run("module", "install", file, "--dry-run"), "gets the real values of tokens in `to`, `body`", "gives agents tokens for `email`")
		s.run("module", "install", file)
		s.person("pat", groups+",privacy.unmasked")
		token, pat := s.token("pat", groups), srv.restLogin("pat")
		id := pat.run("party/create", object{"name": name, "email": address}).text("id")

		var seen strings.Builder
		call := func(a agent, tool string, arguments object, isError bool) doc {
			t.Helper()
			answer := a.call(tool, arguments)
			seen.WriteString(answer.String())
			return content(answer, isError)
		}
		a := srv.session(token)
		call(a, "party__get", object{"id": id}, false).want("value.email", "EMAIL_1").want("value.name", "NAME_1")
		call(a, "post__send", object{"to": "EMAIL_1", "subject": "For NAME_1", "body": "Dear NAME_1, hello."}, false).
			want("value.letter.to", "EMAIL_1").want("value.letter.body", "Dear NAME_1, hello.").want("content.0.text", "Sent to EMAIL_1.")
		if got, want := post.letters(), (letter{address, "For NAME_1", "Dear " + name + ", hello."}); len(got) != 1 || got[0] != want {
			t.Fatalf("the server got %q; want %q", got, want)
		}
		call(a, "post__send", object{"to": "EMAIL_1", "subject": "bounce"}, true).want("content.0.text", `no mailbox "EMAIL_1"`)

		registered := object{"to": "EMAIL_1", "body": "Dear NAME_1, pay."}
		plan := call(a, "post__send_registered", registered, false).text("plan_id")
		wantWords(t, pat.plan(plan).String(), address, "Dear "+name)
		a.send("DELETE /mcp", "")
		seen.WriteString(pat.approve(plan).is(200).body)
		if got := post.letters(); len(got) != 2 || got[1].To != address {
			t.Fatalf("after the approval, the server has %q", got)
		}

		later := srv.session(token)
		wantWords(t, call(later, "post__send", object{"to": "EMAIL_1"}, true).text("error"), "read the record again")
		call(later, "plan__get", object{"id": plan}, false).want("value.result.value.letter.to", "EMAIL_2")
		call(later, "post__send_registered", object{"to": "EMAIL_2", "body": "Dear NAME_2, pay."}, false).has("repeat_of").want("value.letter.to", "EMAIL_2")
		call(later, "post__list_sent", object{}, false).want("value.letters.0.to", "EMAIL_2").want("value.letters.0.body", "Dear NAME_2, hello.")

		sender := call(later, "post__contact", object{}, false).text("value.email")
		created := call(later, "party__create", object{"name": "Grace", "email": sender}, false).want("value.email", sender)
		pat.run("party/get", object{"id": created.text("value.id")}).want("email", "grace@hopper.example")

		unmasked := srv.session(s.token("pat", groups+",privacy.unmasked"))
		call(unmasked, "post__contact", object{}, false).want("value.email", "EMAIL_1")
		pat.run("post/contact", object{}).want("email", "grace@hopper.example")

		eventually(t, "the webhook is called", func() bool { return len(messages) > 0 })
		wantNoWords(t, strings.ToLower(seen.String()+<-messages+srv.auditLog().String()+srv.log()), "lovelace", "hopper")
	})
}
