package accounts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func (p *Provider) step(ctx context.Context, call tool.Call, c change) (tool.Step, error) {
	return tool.Step{
		Writes: true, InStore: true, Facts: factsOf(call),
		Hold:    &tool.Hold{Rule: "account_change", Reason: "every change to an account needs an administrator's approval"},
		Preview: func(ctx context.Context) (tool.Effect, error) { return p.preview(ctx, call, c) },
		Run: func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
			result, err := p.run(ctx, scope, call, c)
			return result, explain(err)
		},
	}, refuseTokens(ctx, call)
}

var errRollBack = errors.New("a preview keeps nothing")

// preview makes the change and rolls it back, so it refuses what a run would.
func (p *Provider) preview(ctx context.Context, call tool.Call, c change) (effect tool.Effect, err error) {
	err = p.store.Write(ctx, func(tx *store.Tx) error {
		before, after, err := p.attempt(ctx, tx, call, c, call.Caller.User)
		if err != nil {
			return err
		}
		effect = c.effect(before, after)
		return errRollBack
	})
	if errors.Is(err, errRollBack) {
		return effect, nil
	}
	return tool.Effect{}, explain(err)
}

func (p *Provider) run(ctx context.Context, scope tool.Scope, call tool.Call, c change) (tool.Result, error) {
	tx, by := scope.Tx.(*store.Tx), call.Caller.User
	if scope.Approval != nil {
		by = scope.Approval.Approver
	}
	before, after, err := p.attempt(ctx, tx, call, c, by)
	if err != nil {
		return tool.Result{}, err
	}
	if scope.Approval != nil && scope.Approval.Witness != witness(before) {
		return tool.Result{}, &tool.Error{Class: tool.ClassConflict, Message: "the account has changed since"}
	}
	result := tool.Result{RowsAffected: 1}
	if c.invites {
		secret, err := p.people.CreateSetUpLink(ctx, tx, by, after.Name)
		if err != nil {
			return tool.Result{}, err
		}
		result.Link = "/setup?" + url.Values{"token": {secret}}.Encode()
	}
	result.JSON, err = answer(accountOf(after))
	return result, err
}

// attempt applies a change in the name of by. It checks rights first, as the
// change may take them away.
func (p *Provider) attempt(ctx context.Context, tx *store.Tx, call tool.Call, c change, by string) (before, after identity.User, err error) {
	for _, person := range []string{call.Caller.User, by} {
		if err := p.people.RequireAdmin(ctx, tx, person); err != nil {
			return before, after, err
		}
	}
	name := call.Text("id")
	if !c.adds {
		if before, err = p.people.User(ctx, tx, name); err != nil {
			return before, after, err
		}
	}
	if err := c.apply(ctx, tx, by, name); err != nil {
		return before, after, err
	}
	after, err = p.people.User(ctx, tx, name)
	return before, after, err
}

func witness(u identity.User) string { return fmt.Sprint(u.State, u.Groups) }

func attributeNames(u identity.User) string {
	return strings.Join(slices.Sorted(maps.Keys(u.Attributes)), ", ")
}

func (c change) effect(before, after identity.User) tool.Effect {
	record := tool.Change{Verb: tool.Updates, Record: "User account " + after.Name}
	if c.adds {
		record.Verb = tool.Creates
	}
	for _, field := range []tool.FieldChange{
		{Name: "groups", Before: strings.Join(before.Groups, ", "), After: strings.Join(after.Groups, ", ")},
		{Name: "attributes", Before: attributeNames(before), After: attributeNames(after)},
		{Name: "state", Before: string(before.State), After: string(after.State)},
	} {
		if field.Before != field.After {
			record.Fields = append(record.Fields, field)
		}
	}
	warning := c.warning
	if after.IsAdmin() && !before.IsAdmin() {
		warning = strings.TrimSpace("This makes " + after.Name + " an administrator, who holds every group. " + warning)
	}
	return tool.Effect{Summary: fmt.Sprintf(c.summary, after.Name), Warning: warning, Changes: []tool.Change{record}, Witness: witness(before)}
}
