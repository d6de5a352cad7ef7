package upstream

import (
	"context"
	"errors"
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/connection"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/remote"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/signin"
)

const (
	ruleNotConnected = "not_connected"
	classNotOffered  = "not_offered"
)

// admit refuses a person who has no connection before a plan is made for them.
func (t proxiedTool) admit(ctx context.Context, call tool.Call) (*tool.Denial, error) {
	if t.people == nil {
		return nil, nil
	}
	c, err := t.people.Find(ctx, call.Caller.User)
	if err == nil && c.Ended {
		err = connection.ErrEnded
	}
	if reason := t.unconnected(err, call.Caller.User, call.BaseURL); reason != "" {
		return &tool.Denial{Rule: ruleNotConnected, Reason: reason}, nil
	}
	return nil, err
}

// unconnected is empty unless err is one that the person mends by signing in.
func (t proxiedTool) unconnected(err error, user, baseURL string) string {
	switch {
	case errors.Is(err, connection.ErrNone):
		return fmt.Sprintf("%s acts as %s, who has not connected to %s yet: ask them to press Connect at %s", t.name(), user, t.Module.Name, baseURL+tool.ConnectPath)
	case errors.Is(err, connection.ErrEnded):
		return fmt.Sprintf("the sign-in of %s to %s has ended: %s", user, t.Module.Name, connectAgain(baseURL))
	}
	return ""
}

func connectAgain(baseURL string) string {
	return "ask them to connect again at " + baseURL + tool.ConnectPath
}

// callAs is callShared in the person's own session. What the server lists for one person
// withdraws nothing for the others, as it may go by that person's rights.
func (t proxiedTool) callAs(ctx context.Context, user, baseURL string, args map[string]any) (remote.Answer, error) {
	session, offered, c, err := t.people.Open(ctx, user)
	if err != nil {
		return remote.Answer{}, t.notReached(err, user, baseURL)
	}
	defer session.Release()
	switch definition, listed := offered[t.spec.Name]; {
	case !listed:
		return remote.Answer{}, &tool.Error{Class: classNotOffered, Message: fmt.Sprintf(
			"%s does not offer %s to %s, so it was not called. If their sign-in lacks a right, %s", t.Module.Name, t.spec.Name, user, connectAgain(baseURL))}
	case t.pin.matches(definition):
	case t.pin.isSaferThan(definition):
		return remote.Answer{}, &tool.Error{Class: classWithdrawn, Message: fmt.Sprintf(
			"%s may now change more than when it was reviewed, and was not called: an administrator accepts that with Refresh on the Modules page", t.name())}
	case c.Seen[t.spec.Name] != definition.Digest:
		return remote.Answer{}, &tool.Error{Class: classWithdrawn, Message: fmt.Sprintf(
			"%s has changed upstream since %s connected, and was not called: an administrator accepts the change with Refresh on the Modules page. "+
				"If only their own rights there have changed, %s", t.name(), user, connectAgain(baseURL))}
	}
	answer, err := t.send(ctx, session, args)
	if connection.IsRefusal(err) && c.Grant.RefreshToken != "" {
		// A server that lists its tools to anyone refuses a token only now. A call is not sent twice.
		if _, ended := t.people.Renew(ctx, c); ended != nil {
			return answer, t.notReached(ended, user, baseURL)
		}
		return answer, notCarriedOut("%s refused the token of %s, which has now been renewed. Repeat the call, and if it is refused again, %s",
			t.Module.Name, user, connectAgain(baseURL))
	} else if refusal := refusalOf(err); refusal != nil && refusal.Said == "" {
		return answer, t.notReached(err, user, baseURL)
	}
	return answer, err
}

// notReached words an error that came before the call ran.
func (t proxiedTool) notReached(err error, user, baseURL string) error {
	if _, refused := errors.AsType[*tool.Error](err); refused {
		return err
	}
	if reason := t.unconnected(err, user, baseURL); reason != "" {
		return notCarriedOut("%s", reason)
	}
	if refusal := refusalOf(err); refusal != nil {
		if scopes := signin.MissingScopes(refusal.Challenge); scopes != "" {
			return notCarriedOut("%s wants the scopes %q. Once an administrator has put them in the module's `scopes`, %s", t.Module.Name, scopes, connectAgain(baseURL))
		}
		return notCarriedOut("%s refused the sign-in of %s with HTTP %d. If that lacks a right, %s", t.Module.Name, user, refusal.Status, connectAgain(baseURL))
	}
	if _, ok := errors.AsType[*remote.Failure](err); ok {
		return unsent(t.describe(err))
	}
	if _, ok := errors.AsType[*connection.RefreshError](err); !ok {
		t.log.Error("a connection could not be read or stored", "module", t.row.ID, "user", user, "error", err)
		err = errors.New("the store failed")
	}
	return notCarriedOut("the sign-in of %s to %s could not be renewed, as %v. If that lasts, %s", user, t.Module.Name, err, connectAgain(baseURL))
}

// notCarriedOut is unsent for a reason that ends with a link, which nothing may follow.
func notCarriedOut(format string, args ...any) *tool.Error {
	return &tool.Error{Class: tool.ClassUnavailable, Message: "the call was not carried out: " + fmt.Sprintf(format, args...)}
}
