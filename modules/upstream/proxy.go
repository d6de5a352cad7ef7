package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/remote"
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
		Name: t.name(), Title: t.pin.Title, Description: t.pin.Description, Input: t.input.schema, OpenWorld: true,
		Access: tool.Access{Groups: []string{t.spec.Group}, Kind: kind}, Prepare: t.prepare,
	}
}

// prepare gives no Facts, so only the arguments' names are audited.
func (t proxiedTool) prepare(ctx context.Context, call tool.Call) (tool.Step, error) {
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
		Preview: func(context.Context) (tool.Effect, error) { return t.preview(args) },
		Run:     func(ctx context.Context, scope tool.Scope) (tool.Result, error) { return t.run(ctx, scope, args, hide) },
	}
	if t.spec.Approval {
		step.Hold = &tool.Hold{Rule: ruleApproval, Reason: "each call of " + t.name() + " needs a person's approval"}
	}
	return step, nil
}

// witness ties an approval to this definition on this server, and to the
// arguments in which tokens are restored.
func (t proxiedTool) witness() string {
	if len(t.spec.Personal) == 0 {
		return t.pin.Digest + t.Upstream.URL
	}
	return t.pin.Digest + t.Upstream.URL + "\n" + manifest.Join(t.spec.Personal)
}

// preview gives the arguments as JSON, where no text can pass for another argument.
func (t proxiedTool) preview(args map[string]any) (tool.Effect, error) {
	text, err := encode(args, "  ")
	return tool.Effect{
		Summary: fmt.Sprintf("Call %s on %s", t.spec.Name, t.Module.Name), Statement: string(text), Witness: t.witness(),
		Warning: "Another server carries this out, so its effect can't be shown beforehand. These are the arguments that it will get.",
	}, err
}

// run takes no hiding for a person.
func (t proxiedTool) run(ctx context.Context, scope tool.Scope, args map[string]any, hide *hiding) (tool.Result, error) {
	if scope.Approval != nil && scope.Approval.Witness != t.witness() {
		return tool.Result{}, &tool.Error{Class: tool.ClassConflict, Message: t.name() + " has changed since the call was proposed"}
	}
	if t.unusable != nil {
		return tool.Result{}, unsent(t.unusable.Error())
	}
	timed, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()
	session, offered, err := t.server.Open(timed)
	if err != nil {
		return tool.Result{}, unsent(t.describe(err))
	}
	defer session.Release()
	if err := t.withdrawChanged(timed, offered); err != nil {
		t.log.Error("changed tools were not withdrawn", "module", t.row.ID, "error", err)
	}
	if offered[t.spec.Name].Digest != t.pin.Digest {
		return tool.Result{}, &tool.Error{Class: classWithdrawn, Message: fmt.Sprintf(
			"%s has changed upstream, and was not called: it is withdrawn until an operator runs `gatehouse module upgrade %s`", t.name(), t.row.ID)}
	}
	answer, err := session.Call(timed, t.spec.Name, t.pin.Input, args)
	if failure, ok := errors.AsType[*remote.Failure](err); ok {
		return t.failed(ctx, failure, hide)
	} else if err != nil {
		return tool.Result{}, err
	}
	return t.answered(ctx, answer, hide)
}

func (t proxiedTool) describe(err error) string {
	return fmt.Sprintf("the server of %s %v", t.row.ID, err)
}

func unsent(reason string) *tool.Error {
	return &tool.Error{Class: tool.ClassUnavailable, Message: reason + "; the call was not carried out"}
}
