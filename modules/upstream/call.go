package upstream

import (
	"context"
	"errors"
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/remote"
)

// run takes no hiding for a person.
func (t proxiedTool) run(ctx context.Context, caller tool.Caller, scope tool.Scope, args map[string]any, hide *hiding) (tool.Result, error) {
	if scope.Approval != nil && scope.Approval.Witness != t.witness() {
		return tool.Result{}, &tool.Error{Class: tool.ClassConflict, Message: t.name() + " has changed since the call was proposed"}
	}
	if t.unusable != nil {
		return tool.Result{}, unsent(t.unusable.Error())
	}
	timed, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()
	var answer remote.Answer
	var err error
	if t.people != nil {
		answer, err = t.callAs(timed, caller.User, scope.BaseURL, args)
	} else {
		answer, err = t.callShared(timed, args)
	}
	if errors.Is(err, remote.ErrWithheld) {
		return t.withheld(answer)
	} else if failure, ok := errors.AsType[*remote.Failure](err); ok {
		return t.failed(ctx, failure, hide)
	} else if err != nil {
		return tool.Result{}, err
	}
	return t.answered(ctx, answer, hide)
}

// callShared gives a *remote.Failure only for the call itself.
func (t proxiedTool) callShared(ctx context.Context, args map[string]any) (remote.Answer, error) {
	session, offered, err := t.shared.Open(ctx)
	if _, refused := errors.AsType[*tool.Error](err); refused {
		return remote.Answer{}, err
	} else if err != nil {
		return remote.Answer{}, unsent(t.describe(err))
	}
	defer session.Release()
	if err := t.withdrawChanged(ctx, offered); err != nil {
		t.log.Error("changed tools were not withdrawn", "module", t.row.ID, "error", err)
	}
	if !t.pin.matches(offered[t.spec.Name]) {
		return remote.Answer{}, &tool.Error{Class: classWithdrawn, Message: fmt.Sprintf(
			"%s has changed upstream, and was not called: it is withdrawn until an operator runs `gatehouse module upgrade %s`", t.name(), t.row.ID)}
	}
	return t.send(ctx, session, args)
}

// send treats as a write every call that must not be repeated lightly.
func (t proxiedTool) send(ctx context.Context, session *remote.Session, args map[string]any) (remote.Answer, error) {
	if t.spec.Writing() || t.spec.Egress || t.spec.Approval {
		return session.Write(ctx, t.spec.Name, t.pin.Input, args)
	}
	return session.Call(ctx, t.spec.Name, t.pin.Input, args)
}

func (t proxiedTool) describe(err error) string {
	return fmt.Sprintf("the server of %s %v", t.row.ID, err)
}

func unsent(reason string) *tool.Error {
	return &tool.Error{Class: tool.ClassUnavailable, Message: reason + "; the call was not carried out"}
}
