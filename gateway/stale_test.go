package gateway_test

import (
	"context"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestAStaleStepIsDecidedAgain(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		runs := map[string]int{}
		shifting := newTool("shifting", tool.Read, func(_ context.Context, call tool.Call) (tool.Step, error) {
			then := call.Text("then")
			if then == "deny" && runs[then] > 0 {
				return tool.Step{Denial: &tool.Denial{Rule: "changed", Reason: "it is closed now"}}, nil
			}
			return tool.Step{Run: func(context.Context, tool.Scope) (tool.Result, error) {
				runs[then]++
				return tool.Result{}, &tool.Error{Class: tool.ClassStale, Message: "the ground moved"}
			}}, nil
		})
		r := newRig(t, cfg, &storetest.Clock{}, gateway.Config{}, shifting)
		r.addOwner()
		_, token := r.token(false)

		answer := r.call(token, "shifting", `{"then":"deny"}`).body
		r.contains(answer, "it is closed now")
		r.lacks(answer, "the ground moved")
		log := r.auditLog()
		if failed, denied := strings.Index(log, "the ground moved"), strings.Index(log, "it is closed now"); failed < 0 || denied < failed {
			t.Errorf("the log doesn't have the failure and then the denial: %s", log)
		}

		r.contains(r.call(token, "shifting", `{"then":"stay"}`).body, "the ground moved")
		if runs["deny"] != 1 || runs["stay"] != 4 {
			t.Errorf("runs = %v", runs)
		}
	})
}
