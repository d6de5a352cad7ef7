package upstream

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

const (
	pinnedInput    = `{"properties":{"a":{"enum":["x","y"]},"b":{"maximum":1}},"required":["a","b"],"type":"object"}`
	respelledInput = `{"type":"object","required":["b","a"],"properties":{"a":{"enum":["y","x"]},"b":{"maximum":1.0}},"additionalProperties":true}`
	changedInput   = `{"type":"object","required":["b"],"properties":{"a":{"enum":["y","x"]},"b":{"maximum":1}}}`
)

func (r *rig) upgrade() registry.Plan {
	r.Helper()
	plan, err := r.modules.Upgrade(r.Context(), "ada", registry.Source{Name: "far"})
	r.must(err)
	return plan
}

// pinAsReleased stores the pins that a release without meanings makes, if get has no arguments and put has pinnedInput.
func (r *rig) pinAsReleased() {
	digest := func(input string) string {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(`["","","",`+input+`,null,null]`)))
	}
	withKey := strings.Replace(pinnedInput, `}},`, `},"idempotency_key":{"type":"string"}},`, 1)
	r.define("get", `{"type":"object"}`)
	r.must(r.store.Write(r.Context(), func(tx *store.Tx) error {
		rows, err := store.Modules(r.Context(), tx)
		r.must(err)
		rows[0].Pinned = fmt.Sprintf(`{"get":{"title":"get","description":"get","input":{"type":"object"},"destructive":true,"digest":%q},`+
			`"put":{"title":"put","description":"put","input":%s,"destructive":true,"digest":%q,"added_key":true}}`,
			digest(`{"type":"object"}`), withKey, digest(pinnedInput))
		return tx.PutModule(r.Context(), rows[0])
	}))
}

func (r *rig) preparePut() tool.Step {
	r.Helper()
	put := r.find("put")
	if put == nil {
		r.Fatal("put is withdrawn")
	}
	step, err := put.Prepare(r.Context(), tool.Call{})
	r.must(err)
	return step
}

func TestOnlyAChangeOfMeaningWithdrawsATool(t *testing.T) {
	t.Parallel()
	for name, install := range map[string]func(*rig){
		"pinned today":                 func(r *rig) { r.upgrade() },
		"released, and seen as it was": func(r *rig) { r.pinAsReleased(); r.must(r.Sweep(r.Context())) },
		"released, and seen respelled": (*rig).pinAsReleased,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, nil)
			r.define("put", pinnedInput)
			install(r)
			effect, err := r.preparePut().Preview(t.Context())
			r.must(err)
			runPlan := func() {
				_, err := r.preparePut().Run(t.Context(), tool.Scope{Approval: &tool.Approval{Witness: effect.Witness}})
				r.must(err)
			}
			if plan := r.upgrade(); len(plan.Changes) > 0 {
				t.Errorf("with nothing changed, an upgrade does %v", plan.Changes[0].Steps)
			}

			r.define("put", respelledInput)
			runPlan()
			r.server.AddTool(&mcp.Tool{Name: "get", InputSchema: r.find("get").Input, Annotations: &mcp.ToolAnnotations{OpenWorldHint: new(true)}}, nil)
			if r.must(r.Sweep(t.Context())); r.find("get") == nil {
				t.Error("a hint at its default withdraws get")
			}
			if plan := r.upgrade(); len(plan.Changes) > 0 {
				t.Errorf("after a respelling, an upgrade does %v", plan.Changes[0].Steps)
			}
			runPlan()

			r.define("put", changedInput)
			r.wantFailure("put", classWithdrawn, "changed upstream")
			r.define("put", respelledInput)
			if steps := fmt.Sprint(r.upgrade().Changes[0].Steps); !strings.Contains(steps, "Keep far__get") || !strings.Contains(steps, "Restore far__put") {
				t.Errorf("the upgrade does %s", steps)
			}
			runPlan()
		})
	}
}

func TestAReleasedPinTakesNoChangeForARespelling(t *testing.T) {
	t.Parallel()
	for _, change := range []func(*rig){
		func(r *rig) { r.define("put", changedInput) },
		func(r *rig) { r.server.RemoveTools("put") },
		func(r *rig) {
			r.server.AddTool(&mcp.Tool{Name: "put", Description: "Other words", InputSchema: json.RawMessage(respelledInput)}, nil)
		},
	} {
		r := newRig(t, nil)
		r.pinAsReleased()
		change(r)
		if r.wantFailure("put", classWithdrawn, "changed upstream"); r.find("put") != nil || r.find("get") == nil {
			t.Error("want only put withdrawn")
		}
	}
}

func TestAnUpgradeThatMakesAToolWriteGivesItAKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	source := r.source("1m")
	source.Text = strings.Replace(source.Text, "writes = false", "", 1)
	_, err := r.modules.Upgrade(t.Context(), "ada", source)
	if r.must(err); !strings.Contains(string(r.find("get").Input), repeatKey) {
		t.Errorf("its schema is %s", r.find("get").Input)
	}
}
