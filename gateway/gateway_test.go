package gateway_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestRevocationWhileACallIsPreparedStopsIt(t *testing.T) {
	var duringPrepare func()
	slow := newTool("slow", tool.Write, func(context.Context, tool.Call) (tool.Step, error) {
		duringPrepare()
		return tool.Step{Writes: true, Run: func(context.Context, tool.Scope) (tool.Result, error) {
			t.Error("the call ran")
			return tool.Result{}, nil
		}}, nil
	})
	eachRig(t, func(r *rig) {
		id, token := r.token(false)
		duringPrepare = func() {
			r.write(func(tx *store.Tx) error { return r.identity.Revoke(r.Context(), tx, identity.Operator, id) })
		}
		if a := r.call(token, "slow", `{}`); a.status != http.StatusUnauthorized {
			r.Errorf("got %d %s", a.status, a.body)
		}
		r.lacks(r.auditLog(), "DECIDED")
	}, slow)
}

func TestUnrelatedChangesDoNotStarveASlowCall(t *testing.T) {
	var duringPrepare func()
	slow := newTool("slow", tool.Read, func(ctx context.Context, call tool.Call) (tool.Step, error) {
		duringPrepare()
		return echoArgs(ctx, call)
	})
	eachRig(t, func(r *rig) {
		duringPrepare = func() { r.write(func(tx *store.Tx) error { tx.Invalidate(); return nil }) }
		_, token := r.token(false)
		if a := r.call(token, "slow", `{}`); a.status != http.StatusOK || a.Result.IsError {
			r.Errorf("got %d %s", a.status, a.body)
		}
		if n := strings.Count(r.auditLog(), "DECIDED"); n != 1 {
			r.Errorf("%d decisions are on record", n)
		}
	}, slow)
}

func TestACachedTokenExpires(t *testing.T) {
	eachRig(t, func(r *rig) {
		_, token := r.token(false)
		r.clock.Advance(24*time.Hour - time.Millisecond)
		before := r.call(token, "echo", `{}`)
		r.clock.Advance(time.Millisecond)
		if after := r.call(token, "echo", `{}`); before.status != http.StatusOK || after.status != http.StatusUnauthorized {
			r.Errorf("got %d, then %d", before.status, after.status)
		}
	}, newTool("echo", tool.Read, echoArgs))
}

func TestFaultsStayInTheLog(t *testing.T) {
	run := func(f func() error) prepareFunc {
		return func(context.Context, tool.Call) (tool.Step, error) {
			return tool.Step{Run: func(context.Context, tool.Scope) (tool.Result, error) { return tool.Result{}, f() }}, nil
		}
	}
	tools := []*tool.Tool{
		newTool("run_fails", tool.Read, run(func() error { return errors.New("inner detail") })),
		newTool("run_panics", tool.Read, run(func() error { panic("inner detail") })),
		newTool("prepare_panics", tool.Read, func(context.Context, tool.Call) (tool.Step, error) { panic("inner detail") }),
	}
	eachRig(t, func(r *rig) {
		_, token := r.token(false)
		for _, each := range tools {
			r.log.Reset()
			a := r.call(token, each.Name, `{}`)
			var body struct{ AuditID string }
			r.must(json.Unmarshal(a.Result.Structured, &body))
			if !a.Result.IsError || body.AuditID == "" {
				r.Errorf("%s: %s", each.Name, a.body)
			}
			r.lacks(a.body+r.auditLog(), "inner detail")
			r.contains(r.log.String(), "inner detail", body.AuditID)
			r.contains(r.auditLog(), body.AuditID)
		}
	}, tools...)
}

func TestAReadOnlyCredentialCannotWriteThroughAReadTool(t *testing.T) {
	mislabelled := newTool("mislabelled", tool.Read, func(ctx context.Context, call tool.Call) (tool.Step, error) {
		step, err := echoArgs(ctx, call)
		step.Writes = true
		return step, err
	})
	eachRig(t, func(r *rig) {
		_, token := r.token(true)
		r.contains(r.call(token, "mislabelled", `{}`).body, "read-only", `"isError":true`)
		hidden, unknown := r.call(token, "write", `{}`), r.call(token, "wrote", `{}`)
		if hidden.Error.Code != -32602 || hidden.body != strings.Replace(unknown.body, "wrote", "write", 1) {
			r.Errorf("hidden: %s\nunknown: %s", hidden.body, unknown.body)
		}
	}, mislabelled, newTool("write", tool.Write, echoArgs))
}

func TestArgumentsAreExactOrRefusedWithoutTheirValues(t *testing.T) {
	strict := newTool("strict", tool.Read, echoArgs)
	strict.Input = json.RawMessage(`{"type":"object","additionalProperties":false,"required":["n"],"properties":{
		"n":{"type":"integer","maximum":9223372036854775807},"state":{"type":"string","enum":["new","won"]},
		"code":{"anyOf":[{"type":"string","pattern":"^[a-z]+$"},{"type":"null"}]},"any":{}}}`)
	eachRig(t, func(r *rig) {
		_, token := r.token(false)
		r.contains(string(r.call(token, "strict", `{"n":9007199254740993}`).Result.Structured), `{"n":9007199254740993}`)
		for args, wants := range map[string][]string{
			`{"N":1,"state":"PRIVATE","code":"PRIVATE"}`: {"`n` is required", "unknown: `N`", "any, code, n, state", `new`, "`code` must match"},
			`{"n":"PRIVATE"}`:           {"`n` must be integer, not string"},
			`{"n":9223372036854775808}`: {"at most 9223372036854775807"},
			`{"n":1e999999}`:            {"exponent"},
			`["PRIVATE"]`:               {"must be a JSON object"},
			`{"n":1,"n":2}`:             {"duplicate"},
			`{"n":1,"code":"\ud800"}`:   {"surrogate"},
			`{"n":1,"any":` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + `}`: {"nested"},
		} {
			a := r.call(token, "strict", args)
			if !a.Result.IsError && a.Error.Code == 0 {
				r.Errorf("%s was accepted", args)
			}
			r.contains(a.body, wants...)
		}
		r.lacks(r.auditLog(), "PRIVATE")
	}, strict)
}

func TestToolsArePagedAndBadOnesLeftOut(t *testing.T) {
	var tools []*tool.Tool
	var want []string
	for i := range 450 {
		want = append(want, fmt.Sprintf("t%03d", i))
		tools = append(tools, newTool(want[i], tool.Read, echoArgs))
	}
	for name, schema := range map[string]string{
		"bad name":    `{"type":"object"}`,
		"root_any_of": `{"type":"object","anyOf":[{"required":["a"]}]}`,
		"root_array":  `{"type":"array"}`,
		"boolean":     `{"type":"object","properties":{"a":true}}`,
		"type_list":   `{"type":"object","properties":{"a":{"type":"array","items":{"type":["string","null"]}}}}`,
		"outside_ref": `{"type":"object","properties":{"a":{"$ref":"file:///schema.json"}}}`,
		"large":       `{"type":"object","description":"` + strings.Repeat("x", 16<<10) + `"}`,
	} {
		bad := newTool(name, tool.Read, echoArgs)
		bad.Input = json.RawMessage(schema)
		tools = append(tools, bad)
	}
	eachRig(t, func(r *rig) {
		_, token := r.token(false)
		var got []string
		var sizes []int
		for params, more := "", true; more; {
			page := r.rpc(token, "tools/list", "", params).Result
			for _, each := range page.Tools {
				got = append(got, each.Name)
			}
			sizes, params, more = append(sizes, len(page.Tools)), fmt.Sprintf(`"cursor":%q,`, page.NextCursor), page.NextCursor != ""
		}
		if !slices.Equal(got, append([]string{"plan__get"}, want...)) || !slices.Equal(sizes, []int{200, 200, 51}) {
			r.Errorf("pages of %v: %v", sizes, got)
		}
		r.contains(r.log.String(), "type_list", "list of types")
		if a := r.rpc(token, "tools/list", "", `"cursor":"nonsense",`); a.Error.Code != -32602 {
			r.Errorf("a bad cursor: %s", a.body)
		}
	}, tools...)
}

func TestReplicasShareOneRateLimit(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		const limit = 70
		clock, echo := &storetest.Clock{}, newTool("echo", tool.Read, echoArgs)
		replicas := []*rig{
			newRig(t, cfg, clock, gateway.Config{RatePerMinute: limit}, echo),
			newRig(t, cfg, clock, gateway.Config{RatePerMinute: limit}, echo),
		}
		replicas[0].addOwner()
		_, token := replicas[0].token(false)
		for minute := range 2 {
			statuses := map[int]int{}
			for i := range 2 * limit {
				statuses[replicas[i%2].rpc(token, "tools/list", "", "").status]++
			}
			if statuses[http.StatusOK] != limit || statuses[http.StatusTooManyRequests] != limit {
				t.Errorf("minute %d: %v", minute, statuses)
			}
			clock.Advance(time.Minute)
		}
	})
}
