package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

type askFunc = func(id, method, name, params string) string

// eachWayIn runs a test in every revision, on both transports. members is what
// the revision adds to each result.
func (r *rig) eachWayIn(token string, test func(ask askFunc, members string)) {
	for _, revision := range mcpRevisions {
		c, members := r.connectHTTP(token, revision), ""
		if revision == statelessRevision {
			members = `"resultType":"complete","_meta":{"io.modelcontextprotocol/serverInfo":{"name":"gatehouse","version":"test"}},`
		}
		test(c.overHTTP, members)
		test(c.overStdio, members)
	}
}

func TestAResultReachesTheClientByteForByte(t *testing.T) {
	const result = `{"z":9007199254740993,"a":1.10,"html":"<&>"}`
	eachRig(t, func(r *rig) {
		_, token := r.token(false)
		r.eachWayIn(token, func(ask askFunc, members string) {
			for _, id := range []string{`"a"`, `1.50`, `123456789012345678901234567890`} {
				want := fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{%s"content":[{"type":"text","text":%q}],"structuredContent":%[3]s,"isError":false}}`,
					id, members, result)
				if got := ask(id, "tools/call", "exact", `"name":"exact"`); got != want {
					r.Errorf("got  %s\nwant %s", got, want)
				}
			}
		})
	}, constantTool("exact", result))
}

func TestAToolIsListedWithItsOwnSchema(t *testing.T) {
	// mcp-go takes no x-mcp-header on an object, however the name is cased.
	for _, z := range []string{`"string","x-mcp-header":"Z"`, `"object","x-mcp-header":"Z"`, `"object","X-MCP-Header":"Z"`} {
		input := `{"type":"object","properties":{"z":{"type":` + z + `},"a":{"maximum":9007199254740993}}}`
		schema := strings.Replace(input, `,"x-mcp-header":"Z"`, "", 1)
		fetch := newTool("fetch", tool.Destructive, echoArgs)
		fetch.Input, fetch.OpenWorld = []byte(input), true
		eachRig(t, func(r *rig) {
			_, token := r.token(false)
			r.eachWayIn(token, func(ask askFunc, members string) {
				if members != "" {
					members += `"ttlMs":0,"cacheScope":"private",`
				}
				var got struct{ Result map[string]any }
				var want map[string]any
				body := ask("1", "tools/list", "", "")
				r.must(json.Unmarshal([]byte(body), &got))
				r.must(json.Unmarshal([]byte(`{`+members+`"tools":[{"name":"fetch","title":"fetch","description":"fetch","inputSchema":`+schema+`,
					"annotations":{"title":"fetch","readOnlyHint":false,"destructiveHint":true,"idempotentHint":false,"openWorldHint":true}}]}`), &want))
				got.Result["tools"] = got.Result["tools"].([]any)[:1] // the gateway's own tool follows
				if !reflect.DeepEqual(got.Result, want) {
					r.Errorf("got  %v\nwant %v", got.Result, want)
				}
				r.contains(body, schema)
				r.contains(ask("1", "tools/call", "fetch", `"name":"fetch"`), `"isError":false`)
			})
		}, fetch)
	}
}

func TestOnlyOurCursorsAreTaken(t *testing.T) {
	eachRig(t, func(r *rig) {
		_, token := r.token(false)
		for _, cursor := range []string{"abcd", "not base64", "after:!"} {
			r.contains(r.rpc(token, "tools/list", "", `"cursor":"`+cursor+`",`).body, `"code":-32602`)
		}
	})
}

func TestEveryCallIsAuditedOnce(t *testing.T) {
	hidden := constantTool("hidden", `{}`)
	hidden.Access.Groups = []string{"test.other"}
	eachRig(t, func(r *rig) {
		_, token := r.token(false)
		calls := 0
		r.eachWayIn(token, func(ask askFunc, _ string) {
			for _, c := range []struct{ name, params, want string }{
				{"hidden", ``, `"error":{"code":-32602,"message":"unknown tool: hidden"}`},
				{"absent", ``, `"error":{"code":-32602,"message":"unknown tool: absent"}`},
				{`o"ne`, ``, `"error":{"code":-32602,"message":"unknown tool: o\"ne"}`},
				{"one", `,"arguments":[]`, `"isError":true`},

				// mcp-go would refuse these by itself.
				{"one", `,"arguments":{"n":1e999}`, `"result"`},
				{"one", `,"Name":"hidden"`, `"structuredContent":{"n":1}`},
				{"one", `,"task":5`, `"structuredContent":{"n":1}`},
			} {
				calls++
				r.contains(ask("1", "tools/call", c.name, fmt.Sprintf(`"name":%q%s`, c.name, c.params)), c.want)
			}
		})
		if decisions := strings.Count(r.auditLog(), `"DECIDED"`); decisions != calls {
			r.Errorf("%d calls left %d decisions", calls, decisions)
		}
	}, hidden, constantTool("one", `{"n":1}`))
}

// swappable is a provider whose catalog a test replaces.
type swappable struct{ atomic.Pointer[tool.Catalog] }

func (*swappable) Name() string                                     { return "swappable" }
func (s *swappable) Catalog(context.Context) (*tool.Catalog, error) { return s.Load(), nil }

func TestACallSeesWhatAnotherReplicaJustChanged(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		provider, clock := &swappable{}, &storetest.Clock{}
		provider.Store(&tool.Catalog{})
		r := newRig(t, cfg, clock, gateway.Config{Providers: []tool.Provider{provider}})
		other := newRig(t, cfg, clock, gateway.Config{})
		r.addOwner()
		_, token := r.token(false)
		install := func(tools ...*tool.Tool) {
			provider.Store(&tool.Catalog{Tools: tools})
			other.write(func(tx *store.Tx) error { tx.Invalidate(); return nil })
		}
		setGroups := func(groups ...string) {
			other.write(func(tx *store.Tx) error {
				return other.identity.SetGroups(t.Context(), tx, identity.Operator, "owner", groups)
			})
		}
		r.eachWayIn(token, func(ask askFunc, members string) {
			call := func() string { return ask("1", "tools/call", "fresh", `"name":"fresh"`) }
			r.contains(call(), "unknown tool: fresh")
			install(constantTool("fresh", `{"n":1}`))
			r.contains(call(), `"result":{`+members, `"structuredContent":{"n":1}`)
			install(constantTool("fresh", `{"n":2}`))
			r.contains(call(), `"structuredContent":{"n":2}`)
			setGroups()
			r.contains(call(), "unknown tool: fresh")
			setGroups("test.user")
			r.contains(ask("1", "tools/list", "", ""), `"fresh"`)
			install()
			r.lacks(ask("1", "tools/list", "", ""), `"fresh"`)
		})
	})
}
