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

// A relay passes on the calls of one tool.
type relay struct {
	*module
	spec manifest.Tool
	pin  pin
}

func (r relay) name() string { return r.NameOf(r.spec) }

func (r relay) tool() *tool.Tool {
	kind := tool.Read
	if r.spec.Writing() {
		if kind = tool.Write; r.pin.Destructive {
			kind = tool.Destructive
		}
	}
	return &tool.Tool{
		Name: r.name(), Title: r.pin.Title, Description: r.pin.Description, Input: r.pin.Input, OpenWorld: true,
		Access: tool.Access{Groups: []string{r.spec.Group}, Kind: kind}, Prepare: r.prepare,
	}
}

// prepare restores no mask token, as the server could read the value back to
// the caller. It gives no Facts, so only the arguments' names are audited.
func (r relay) prepare(_ context.Context, call tool.Call) (tool.Step, error) {
	args := map[string]any{}
	if maps.Copy(args, call.Args); r.pin.AddedKey {
		delete(args, repeatKey)
	}
	step := tool.Step{
		Writes:  r.spec.Writing(),
		Preview: func(context.Context) (tool.Effect, error) { return r.preview(args) },
		Run:     func(ctx context.Context, scope tool.Scope) (tool.Result, error) { return r.run(ctx, scope, args) },
	}
	if r.spec.Approval {
		step.Hold = &tool.Hold{Rule: ruleApproval, Reason: "each call of " + r.name() + " needs a person's approval"}
	}
	return step, nil
}

// witness ties an approval to this definition on this server.
func (r relay) witness() string { return r.pin.Digest + r.Upstream.URL }

// preview gives the arguments as JSON, where no text can pass for another argument.
func (r relay) preview(args map[string]any) (tool.Effect, error) {
	text, err := encode(args, "  ")
	return tool.Effect{
		Summary: fmt.Sprintf("Call %s on %s", r.spec.Name, r.Module.Name), Statement: string(text), Witness: r.witness(),
		Warning: "Another server carries this out, so its effect can't be shown beforehand. These are the arguments that it will get.",
	}, err
}

func (r relay) run(ctx context.Context, scope tool.Scope, args map[string]any) (tool.Result, error) {
	if scope.Approval != nil && scope.Approval.Witness != r.witness() {
		return tool.Result{}, &tool.Error{Class: tool.ClassConflict, Message: r.name() + " has changed since the call was proposed"}
	}
	if r.unusable != nil {
		return tool.Result{}, unsent(r.unusable.Error())
	}
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	session, offered, err := r.server.Open(ctx)
	if err != nil {
		return tool.Result{}, unsent(r.blame(err))
	}
	defer session.Release()
	if err := r.withdrawChanged(ctx, offered); err != nil {
		r.log.Error("changed tools were not withdrawn", "module", r.row.ID, "error", err)
	}
	if offered[r.spec.Name].Digest != r.pin.Digest {
		return tool.Result{}, &tool.Error{Class: classWithdrawn, Message: fmt.Sprintf(
			"%s has changed upstream, and was not called: it is withdrawn until an operator runs `gatehouse module upgrade %s`", r.name(), r.row.ID)}
	}
	answer, err := session.Call(ctx, r.spec.Name, r.pin.Input, args)
	if failure, ok := errors.AsType[*remote.Failure](err); ok {
		return r.failed(failure)
	} else if err != nil {
		return tool.Result{}, err
	}
	return r.answered(answer)
}

func (r relay) blame(err error) string { return fmt.Sprintf("the server of %s %v", r.row.ID, err) }

func unsent(reason string) *tool.Error {
	return &tool.Error{Class: tool.ClassUnavailable, Message: reason + "; the call was not carried out"}
}
