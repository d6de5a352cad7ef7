package gateway_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

func TestRESTStatuses(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		b.want(b.post(b.agent, "/api/help/echo", ""), 200, "{}")
		b.want(b.post(b.agent, "/api/bank/wire", `{}`), 202, "plan_id")
		b.want(b.post(b.agent, "/api/help/echo", `[`), 400, "invalid arguments")
		b.want(b.post("", "/api/help/echo", `{}`), 401)
		b.want(b.approve("nonsense"), 404)
		hidden := b.post(b.approver, "/api/help/echo", `{}`)
		b.want(hidden, 404)
		same(b.rig, hidden.body, b.post(b.approver, "/api/help/missing", `{}`).body)
		for status, failure := range map[int]error{
			400: &tool.Error{Class: "funds"}, 409: &tool.Error{Class: tool.ClassConflict},
			502: &tool.Error{Class: tool.ClassUncertain}, 503: &tool.Error{Class: tool.ClassUnavailable},
		} {
			b.running = func() error { return failure }
			b.want(b.post(b.agent, "/api/bank/tip", `{}`), status, "auditId")
		}
		b.running = func() error { return errors.New("inner cause") }
		b.want(b.post(b.signIn("owner"), "/api/bank/book", `{}`), 500, "auditId")
	})
}

func TestASecretLinkGoesOnlyToAPerson(t *testing.T) {
	t.Parallel()
	eachRig(t, func(r *rig) {
		same(r, r.post(r.signIn("owner"), "/api/user/invite", "").field("link"), "/set-up/secret")
		_, agent := r.token(false)
		same(r, r.post(agent, "/api/user/invite", "").body, "{}")
	}, newTool("user__invite", tool.Write, func(context.Context, tool.Call) (tool.Step, error) {
		return tool.Step{Run: func(context.Context, tool.Scope) (tool.Result, error) {
			return tool.Result{JSON: json.RawMessage(`{}`), Link: "/set-up/secret"}, nil
		}}, nil
	}))
}

func TestOpenAPIIsValidAndShowsOnlyTheCallersRoutes(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		for _, token := range []string{"", b.agent, b.approver} {
			doc, err := openapi3.NewLoader().LoadFromData([]byte(b.get(token, "/api/openapi.json").body))
			b.must(err)
			b.must(doc.Validate(b.Context()))
			same(b.rig, doc.Paths.Value("/api/bank/wire") != nil, token == b.agent)
			same(b.rig, doc.Paths.Value("/api/approve/{plan_id}") != nil, token == b.approver)
		}
	})
}
