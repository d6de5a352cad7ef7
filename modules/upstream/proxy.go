package upstream

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/manifest"
)

const (
	classUpstream  = "upstream_error"
	classWithdrawn = "withdrawn"
	ruleApproval   = "upstream_approval"
)

// A proxiedTool passes on the calls of one tool.
type proxiedTool struct {
	*module
	spec  manifest.Tool
	pin   pin
	input offeredInput
}

func (t proxiedTool) name() string { return t.NameOf(t.spec) }

func (t proxiedTool) tool() *tool.Tool {
	kind := tool.Read
	if t.spec.Writing() {
		if kind = tool.Write; t.pin.Destructive {
			kind = tool.Destructive
		}
	}
	return &tool.Tool{
		Name: t.name(), Title: t.pin.Title, Description: t.pin.Description, Input: t.input.schema, OpenWorld: true, Egress: t.spec.Egress,
		Access: tool.Access{Groups: []string{t.spec.Group}, Kind: kind}, Prepare: t.prepare,
	}
}

// prepare gives no Facts, so only the arguments' names are audited.
func (t proxiedTool) prepare(ctx context.Context, call tool.Call) (tool.Step, error) {
	if denial, err := t.admit(ctx, call); denial != nil || err != nil {
		return tool.Step{Denial: denial}, err
	}
	args := map[string]any{}
	if maps.Copy(args, call.Args); t.pin.AddedKey {
		delete(args, repeatKey)
	}
	var hide *hiding
	if call.Caller.IsAgent() {
		var err error
		if args, hide, err = t.restore(ctx, call.Vault, args); err != nil {
			return tool.Step{}, err
		}
	}
	step := tool.Step{
		Writes:  t.spec.Writing(),
		Preview: func(context.Context) (tool.Effect, error) { return t.preview(call.Caller, args) },
		Run: func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
			return t.run(ctx, call.Caller, scope, args, hide)
		},
	}
	if t.spec.Approval {
		step.Hold = &tool.Hold{Rule: ruleApproval, Reason: "each call of " + t.name() + " needs a person's approval"}
	}
	return step, nil
}

// witness ties an approval to this definition on this server, to whose credentials
// are used, and to the arguments in which tokens are restored.
func (t proxiedTool) witness() string {
	witness := t.pin.Digest + t.Upstream.Target()
	if t.Upstream.SignsIn() {
		witness += "\nas the person"
	}
	if len(t.spec.Personal) > 0 {
		witness += "\n" + manifest.Join(t.spec.Personal)
	}
	return witness
}

// preview gives the arguments as JSON, where no text can pass for another argument.
func (t proxiedTool) preview(caller tool.Caller, args map[string]any) (tool.Effect, error) {
	text, err := encode(args, "  ")
	effect := tool.Effect{Summary: fmt.Sprintf("Call %s on %s", t.spec.Name, t.Module.Name), Statement: string(text), Witness: t.witness()}
	if t.spec.Writing() {
		effect.Warning = "Another server carries this out, so its effect can't be shown beforehand. These are the arguments that it will get."
	}
	if t.Upstream.SignsIn() && err == nil {
		effect.Summary += ", as " + caller.User
		effect.Basis, err = json.Marshal(signedInBasis{caller.User})
	}
	return effect, err
}
