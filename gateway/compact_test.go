package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func (r *rig) compactToken(readOnly bool) (secret string) {
	r.write(func(tx *store.Tx) (err error) {
		_, secret, err = r.identity.CreateToken(r.Context(), tx, identity.Operator,
			identity.TokenRequest{User: "owner", Scopes: []string{"test.user"}, ReadOnly: readOnly, Compact: true, Lifetime: day})
		return err
	})
	return secret
}

func (r *rig) listed(token string) string {
	var names []string
	for _, t := range r.rpc(token, "tools/list", "", "").Result.Tools {
		names = append(names, t.Name)
	}
	return strings.Join(names, " ")
}

func (r *rig) instructions(token string) string {
	var answer struct{ Result struct{ Instructions string } }
	r.must(json.Unmarshal([]byte(r.rpc(token, "server/discover", "", "").body), &answer))
	return answer.Result.Instructions
}

// decisions has the tool of each DECIDED row, in order.
func (r *rig) decisions() string {
	var log struct {
		Rows []struct {
			Type string `json:"event_type"`
			Tool string `json:"tool"`
		}
	}
	r.must(json.Unmarshal([]byte(r.auditLog()), &log))
	var tools []string
	for _, e := range log.Rows {
		if e.Type == "DECIDED" {
			tools = append(tools, e.Tool)
		}
	}
	return strings.Join(tools, " ")
}

func wrap(name, args string) string { return fmt.Sprintf(`{"tool":%q,"arguments":%s}`, name, args) }

const countSchema = `{"type":"object","required":["n"],"additionalProperties":false,"properties":{"n":{"type":"integer"}}}`

func countingTool(name string, kind tool.Kind, prepare prepareFunc) *tool.Tool {
	t := newTool(name, kind, prepare)
	t.Input = []byte(countSchema)
	return t
}

func TestACompactListFollowsTheRights(t *testing.T) {
	core := constantTool("core", `{}`)
	core.Core = true
	eachRig(t, func(r *rig) {
		_, full := r.token(false)
		writer, reader := r.compactToken(false), r.compactToken(true)
		same(r, r.listed(full), "core doors__list doors__open plan__get")
		same(r, r.listed(writer), "call_read call_write core find_tools plan__get")
		same(r, r.listed(reader), "call_read core find_tools")
		r.contains(r.rpc(writer, "tools/list", "", "").body,
			`"Run a tool that reads","readOnlyHint":true`, `"Run a tool that changes data","readOnlyHint":false,"destructiveHint":true`)

		r.contains(r.instructions(writer), "find_tools", "call_read", "call_write", "plan__get")
		r.contains(r.instructions(reader), "find_tools", "call_read", "You can only read")
		for _, name := range []string{"call_write", "plan__get"} {
			r.lacks(r.instructions(reader), name)
		}
		for _, name := range []string{"find_tools", "call_read", "call_write"} {
			r.lacks(r.instructions(full), name)
			same(r, r.call(full, name, wrap("core", `{}`)).Error.Code, -32602)
		}
		same(r, r.call(reader, "call_write", wrap("core", `{}`)).Error.Code, -32602)

		r.contains(r.call(writer, "find_tools", `{"text":"open doors"}`).body,
			`{"tools":[{"name":"doors__open","call_with":"call_write","description":"doors__open","inputSchema":`+countSchema)
		found := r.call(reader, "find_tools", `{"text":"open doors for Ada"}`).body
		r.contains(found, `{"tools":[{"name":"doors__list","call_with":"call_read"`, "no tool that changes data")
		r.lacks(found, "doors__open")
		r.lacks(r.auditLog(), "Ada")
		r.contains(r.call(reader, "find_tools", `{"text":"weather"}`).body, `{"tools":[],"subjects":["core","doors"],"note":"No tool`)

		r.setOwnerGroups()
		same(r, r.listed(writer), "call_read find_tools")
		r.contains(r.call(writer, "find_tools", `{"text":"doors"}`).body, "You have no tools")
	}, core, constantTool("doors__list", `{}`), countingTool("doors__open", tool.Destructive, echoArgs))
}

func TestACompactListAndItsInstructionsAreBounded(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		var providers []tool.Provider
		for p := range 20 {
			offered := &tool.Catalog{Instructions: fmt.Sprint("About shop", p, ". ", strings.Repeat("word ", 100))}
			for i := range 20 {
				core := constantTool(fmt.Sprintf("shop%d__t%d", p, i), `{}`)
				core.Core, core.Description = true, strings.Repeat("<é>", 3*i+1)
				offered.Tools = append(offered.Tools, core)
			}
			providers = append(providers, namedProvider{fixed{offered}, fmt.Sprint("shop", p)})
		}
		r := newRig(t, cfg, &storetest.Clock{}, gateway.Config{Providers: providers}, constantTool("find_tools", `{"own":true}`))
		r.addOwner()
		token := r.compactToken(false)
		r.eachWayIn(token, func(ask askFunc, _ string) {
			list := ask("1", "tools/list", "", "")
			r.contains(list, `"plan__get"`, `"Find tools"`, `"shop0__t0"`)
			if len(list) >= 10_000 || len(list) < 8_000 {
				r.Errorf("the list has %d bytes", len(list))
			}
		})
		instructions := r.instructions(token)
		if len(instructions) > 4_000 {
			r.Errorf("the instructions have %d bytes", len(instructions))
		}
		r.lacks(instructions, "About shop19")
		r.contains(r.call(token, "find_tools", `{"text":"shop19__t7"}`).body, `"name":"shop19__t7"`, `"instructions":["About shop19`)
		r.lacks(r.call(token, "find_tools", `{"text":"shop0__t7"}`).body, `"instructions"`)

		_, full := r.token(false)
		r.contains(r.call(full, "find_tools", `{}`).body, `{"own":true}`)
	})
}

type namedProvider struct {
	fixed
	name string
}

func (p namedProvider) Name() string { return p.name }

func TestAWrappedCallIsTheToolsOwn(t *testing.T) {
	const big = `{"n":9007199254740993}`
	eachRig(t, func(r *rig) {
		var want []string
		r.eachWayIn(r.compactToken(false), func(ask askFunc, _ string) {
			for _, c := range []struct{ name, args, tool, answer string }{
				{"call_read", wrap("look", big), "look", big},
				{"call_read", wrap("look", marshal(big)), "look", big},
				{"call_read", `{"tool":"look","arguments":{"n":"5"},"toolCallId":"1"}`, "look", `{"n":5}`},
				{"call_read", `{"tool":"any"}`, "any", `{}`},
				{"call_read", wrap("any", `null`), "any", `{}`},
				{"call_read", wrap("any", `""`), "any", `{}`},
				{"call_write", wrap("look", big), "look", big},
				{"call_write", wrap("change", big), "change", big},
				{"change", big, "change", big},
			} {
				r.contains(ask("1", "tools/call", c.name, fmt.Sprintf(`"name":%q,"arguments":%s`, c.name, c.args)),
					`"structuredContent":`+c.answer+`,"isError":false`)
				want = append(want, c.tool)
			}
		})
		same(r, r.decisions(), strings.Join(want, " "))
		metrics := r.get("", "/metrics").body
		r.contains(metrics, fmt.Sprintf(`outcome="ok",provider="test",tool="change"} %d`, 2*2*len(mcpRevisions)))
		r.lacks(metrics, `tool="call_`)
	}, countingTool("look", tool.Read, echoArgs), countingTool("change", tool.Write, echoArgs), newTool("any", tool.Read, echoArgs))
}

func TestCallReadRunsNothingThatWrites(t *testing.T) {
	mustNotRun := func(writes bool) prepareFunc {
		return func(context.Context, tool.Call) (tool.Step, error) {
			return tool.Step{Writes: writes, Run: func(context.Context, tool.Scope) (tool.Result, error) {
				t.Error("it ran")
				return tool.Result{}, nil
			}}, nil
		}
	}
	eachRig(t, func(r *rig) {
		token := r.compactToken(false)
		for _, name := range []string{"write", "destroy", "mislabelled"} {
			a := r.call(token, "call_read", wrap(name, `{}`))
			same(r, a.Result.IsError, true)
			same(r, a.field("error"), name+" can change data, and call_read only reads: run it with call_write")
		}
		for _, name := range []string{"call_read", "call_write"} {
			for _, inner := range []string{"call_read", "call_write"} {
				r.contains(r.call(token, name, wrap(inner, wrap("write", `{}`))).field("error"), "must be a name from find_tools")
			}
		}
		same(r, r.decisions(), "write destroy mislabelled call_read call_read call_write call_write")
		same(r, strings.Count(r.auditLog(), `"policy_rule":"not_a_read"`), 3)
	}, newTool("write", tool.Write, mustNotRun(false)), newTool("destroy", tool.Destructive, mustNotRun(true)), newTool("mislabelled", tool.Read, mustNotRun(true)))
}

func TestAWrapperAnswersHiddenAndUnknownToolsAlike(t *testing.T) {
	hidden := newTool("hidden", tool.Write, echoArgs)
	hidden.Access.Groups = []string{"test.other"}
	eachRig(t, func(r *rig) {
		for _, readOnly := range []bool{false, true} {
			token := r.compactToken(readOnly)
			for _, args := range []string{`{}`, `5`} {
				a, b := r.call(token, "call_read", wrap("hidden", args)), r.call(token, "call_read", wrap("absent", args))
				same(r, a.Result.IsError, true)
				r.contains(b.field("error"), "unknown tool: absent", "find_tools")
				same(r, strings.NewReplacer("hidden", "absent", a.field("auditId"), b.field("auditId")).Replace(a.body), b.body)
			}
		}
		same(r, r.decisions(), strings.Join(slices.Repeat([]string{"hidden", "absent"}, 4), " "))

		odd := `{"tool":"a\u0000` + strings.Repeat("é", 5000) + `"}`
		r.contains(r.call(r.compactToken(false), "call_read", odd).field("error"), "unknown tool: a")
	}, hidden)
}

func TestAWrongArgumentReturnsTheSchema(t *testing.T) {
	denying := func(rule string) prepareFunc {
		return func(context.Context, tool.Call) (tool.Step, error) {
			return tool.Step{Denial: &tool.Denial{Rule: rule, Reason: "no"}}, nil
		}
	}
	ownShape := countingTool("own_shape", tool.Read, denying(tool.RuleInvalidArguments))
	ownShape.Refuse = func(d tool.Denial, _ string) any { return map[string]string{"rule": d.Rule} }
	failing := countingTool("failing", tool.Read, func(context.Context, tool.Call) (tool.Step, error) {
		return tool.Step{}, &tool.Error{Class: tool.RuleInvalidArguments, Message: "too odd"}
	})
	eachRig(t, func(r *rig) {
		token := r.compactToken(false)
		for _, c := range []struct{ name, args, says string }{
			{"call_read", wrap("look", `{"m":1}`), "`n` is required"},
			{"call_read", `{"tool":"look"}`, "`n` is required"},
			{"call_read", wrap("look", `"{broken"`), "`arguments` must be object"},
			{"call_read", `{"tool":"look","n":1}`, "as one object, in `arguments`"},
			{"call_read", wrap("own_shape", `{"n":1}`), `{"rule":"invalid_arguments",`},
			{"call_read", wrap("failing", `{"n":1}`), "too odd"},
			{"look", `{}`, "`n` is required"},
		} {
			r.contains(r.call(token, c.name, c.args).body, c.says, `"inputSchema":`+countSchema+`},"isError":true`)
		}
		for _, args := range []string{`{}`, `{"tool":""}`, `{"tool":5}`, `[]`} {
			r.contains(r.call(token, "call_read", args).field("error"), "invalid arguments")
		}
		r.lacks(r.call(token, "call_read", wrap("closed", `{"n":1}`)).body, "inputSchema")
		_, full := r.token(false)
		r.lacks(r.call(full, "look", `{}`).body, "inputSchema")
	}, countingTool("look", tool.Read, echoArgs), countingTool("closed", tool.Read, denying("closed")), ownShape, failing)
}

func TestAWrappedWriteIsMaskedHeldAndRetriedAsTheToolsOwn(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		b.agent = b.compactToken(false)
		plan := b.hold("call_write", wrap("bank__book", `{"to":"Ada"}`))
		same(b.rig, b.hold("call_write", wrap("bank__book", marshal(`{"to":"Ada"}`))), plan)
		same(b.rig, b.hold("bank__book", `{"to":"Ada"}`), plan)
		b.want(b.get(b.approver, "/api/plans/"+plan), 200, `"bank__book"`)
		b.wantPaid(0)
		b.want(b.approve(plan), 200)
		b.contains(b.outcome(plan), `"approved"`, `"names":["NAME_1"]`)
		b.contains(b.call(b.agent, "call_write", wrap("bank__book", `{"to":"Ada"}`)).body, `"repeat_of"`, "NAME_1")
		b.wantPaid(1)
		b.lacks(b.auditLog(), "call_write")
	})
}

func TestAPlanStaysCompactWhenItIsApprovedAndRecalled(t *testing.T) {
	held := newTool("held", tool.Write, func(_ context.Context, call tool.Call) (tool.Step, error) {
		return tool.Step{Hold: needsApproval(), Run: answering(fmt.Sprintf(`{"ran":%t}`, call.Caller.Compact))}, nil
	})
	held.Recall = func(_ context.Context, call tool.Call, kept tool.Result) (tool.Result, error) {
		return tool.Result{JSON: fmt.Appendf(nil, `{"kept":%s,"recalled":%t}`, kept.JSON, call.Caller.Compact)}, nil
	}
	eachRig(t, func(r *rig) {
		token := r.compactToken(false)
		plan := r.call(token, "call_write", wrap("held", `{}`)).field("plan_id")
		r.want(r.post(r.person("ann", "test.user"), "/api/approve/"+plan, ""), 200)
		r.contains(r.call(token, "plan__get", `{"id":"`+plan+`"}`).body, `{"kept":{"ran":true},"recalled":true}`)
	}, held)
}

func TestAListedInputIsOnlyListed(t *testing.T) {
	const listed = `{"type":"object","properties":{"n":{"type":"number"}}}`
	short, other := countingTool("short", tool.Write, echoArgs), countingTool("other", tool.Read, echoArgs)
	short.ListedInput, other.ListedInput = []byte(listed), []byte(`{"type":"object"}`)
	eachRig(t, func(r *rig) {
		_, token := r.token(false)
		same(r, r.listed(token), "plan__get short")
		r.contains(r.log.String(), "ListedInput must have the same arguments")
		r.contains(r.rpc(token, "tools/list", "", "").body, listed, `{"readOnlyHint":false,"destructiveHint":false,"openWorldHint":false}`)
		r.contains(r.call(token, "short", `{"n":1.5}`).field("error"), "must be integer")
		r.contains(r.call(r.compactToken(false), "find_tools", `{"text":"short"}`).body, countSchema)
	}, short, other)
}
