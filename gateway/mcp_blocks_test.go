package gateway_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

const (
	imageBlock = `{"type":"image","data":"AAEC","mimeType":"image/png"}`
	linkBlock  = `{"type":"resource_link","uri":"file:///a","name":"a"}`
	noteBlock  = `{"type":"resource","resource":{"uri":"note:1","text":"Dear Grace"}}`
	withBlocks = `{"parts":[{"type":"text","text":"words"},` + imageBlock + `,{"type":"image"},` + linkBlock + `,` + noteBlock + `]}`
)

// showBlocks answers with withBlocks, in the way that "as" names.
func showBlocks(_ context.Context, call tool.Call) (tool.Step, error) {
	at := strings.Index(withBlocks, "Grace")
	result := tool.Result{JSON: []byte(withBlocks), Blocks: "/parts", Personal: []tool.Span{{Start: at, End: at + 5, Field: "name", InText: true}}}
	var step tool.Step
	var failure error
	switch call.Text("as") {
	case "held":
		step.Hold = &tool.Hold{Rule: "always", Reason: "it always waits"}
	case "error":
		failure = &tool.Error{Class: "broken", Message: "it broke", Body: json.RawMessage(`{"parts":[` + imageBlock + `]}`), Blocks: "/parts"}
	case "data":
		result.Blocks = ""
	}
	step.Run = func(context.Context, tool.Scope) (tool.Result, error) { return result, failure }
	return step, nil
}

// wantBlocks checks the blocks of an MCP response that follow its JSON text.
func (r *rig) wantBlocks(response string, want ...string) {
	r.Helper()
	var a struct {
		Result struct {
			Content    []json.RawMessage
			Structured json.RawMessage `json:"structuredContent"`
		}
	}
	r.must(json.Unmarshal([]byte(response), &a))
	var first struct{ Text string }
	r.must(json.Unmarshal(a.Result.Content[0], &first))
	same(r, first.Text, string(a.Result.Structured))
	same(r, marshal(a.Result.Content[1:]), "["+strings.Join(want, ",")+"]")
	r.lacks(response, "Grace")
}

func TestBlocksFollowTheJSONTextOnceItIsMasked(t *testing.T) {
	t.Parallel()
	eachRig(t, func(r *rig) {
		token := r.compactToken(false)
		note := strings.Replace(noteBlock, "Grace", "NAME_1", 1)
		plain := r.call(token, "show", `{}`)
		r.wantBlocks(plain.body, imageBlock, linkBlock, note)
		same(r, string(plain.Result.Structured), strings.Replace(withBlocks, "Grace", "NAME_1", 1))
		r.wantBlocks(r.call(token, "call_write", wrap("show", `{}`)).body, imageBlock, linkBlock, note)
		r.wantBlocks(r.call(token, "show", `{"as":"data"}`).body)
		r.wantBlocks(r.call(token, "show", `{"as":"error"}`).body, imageBlock)

		held := r.call(token, "show", `{"as":"held"}`)
		get := `{"id":"` + held.field("plan_id") + `"}`
		r.wantBlocks(held.body)
		r.wantBlocks(r.call(token, "plan__get", get).body)
		r.want(r.post(r.signIn("owner"), "/api/approve/"+held.field("plan_id"), ""), 200)
		r.wantBlocks(r.call(token, "plan__get", get).body, imageBlock, linkBlock, note)
		r.wantBlocks(r.call(token, "show", `{"as":"held"}`).body, imageBlock, linkBlock, note)
	}, newTool("show", tool.Write, showBlocks))
}

func TestEachRevisionGetsOnlyTheBlocksThatItHas(t *testing.T) {
	t.Parallel()
	eachRig(t, func(r *rig) {
		const params = `"name":"call_read","arguments":{"tool":"show"}`
		for _, revision := range mcpRevisions {
			want := []string{imageBlock, linkBlock, strings.Replace(noteBlock, "Grace", "NAME_1", 1)}
			connect := func() mcpClient { return r.connectHTTP(r.compactToken(true), revision) }
			if revision == "2025-03-26" {
				want = []string{want[0], want[2]}
				c := connect()
				batch := c.post("["+c.message("1", "tools/call", params)+"]", c.headers("", "")).Body.String()
				r.wantBlocks(strings.Trim(batch, "[]"), want...)
			}
			r.wantBlocks(connect().overHTTP("1", "tools/call", "call_read", params), want...)
			r.wantBlocks(connect().overStdio("1", "tools/call", "call_read", params), want...)
		}
	}, newTool("show", tool.Read, showBlocks))
}
