package accounts

import (
	"context"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// A change is what one tool does to the account that its call names.
type change struct {
	// summary has a %s for the user name.
	summary, warning string

	// adds says that the account does not exist yet, and invites that it gets a
	// set-up link.
	adds, invites bool

	apply func(ctx context.Context, tx *store.Tx, by, name string) error
}

// fixed prepares a change that takes no argument but the name.
func (p *Provider) fixed(c change) func(context.Context, tool.Call) (tool.Step, error) {
	return func(ctx context.Context, call tool.Call) (tool.Step, error) { return p.step(ctx, call, c) }
}

func (p *Provider) setGroups(ctx context.Context, call tool.Call) (tool.Step, error) {
	return p.step(ctx, call, change{
		summary: "Set the groups of %s",
		apply: func(ctx context.Context, tx *store.Tx, by, name string) error {
			return p.people.SetGroups(ctx, tx, by, name, groupsOf(call))
		},
	})
}

// add hashes here, as that is too slow for the transaction that Run gets.
func (p *Provider) add(ctx context.Context, call tool.Call) (tool.Step, error) {
	var hash identity.PasswordHash
	password := call.Text("password")
	given := password != ""
	c := change{
		summary: "Add the account %s", adds: true, invites: !given,
		apply: func(ctx context.Context, tx *store.Tx, by, name string) error {
			return p.people.AddUser(ctx, tx, by, name, groupsOf(call), hash)
		},
	}
	if given {
		var err error
		if hash, err = p.people.HashPassword(ctx, password); err != nil {
			return tool.Step{Facts: factsOf(call)}, explain(err)
		}
		c.warning = "The agent gave the password, so it can sign in as this person until they change it."
	}
	return p.step(ctx, call, c)
}
