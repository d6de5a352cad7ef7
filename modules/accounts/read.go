package accounts

import (
	"context"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

func (p *Provider) list(_ context.Context, call tool.Call) (tool.Step, error) {
	return tool.Step{Facts: factsOf(call), Run: func(ctx context.Context, _ tool.Scope) (tool.Result, error) {
		users, err := p.people.Users(ctx)
		if err != nil {
			return tool.Result{}, err
		}
		accounts := make([]account, len(users))
		for i, u := range users {
			accounts[i] = accountOf(u)
		}
		body, err := answer(accounts)
		return tool.Result{JSON: body, RowsReturned: int64(len(users))}, err
	}}, nil
}

func (p *Provider) get(_ context.Context, call tool.Call) (tool.Step, error) {
	return tool.Step{Facts: factsOf(call), Run: func(ctx context.Context, _ tool.Scope) (tool.Result, error) {
		u, err := p.people.User(ctx, p.store, call.Text("id"))
		if err != nil {
			return tool.Result{}, explain(err)
		}
		body, err := answer(accountOf(u))
		return tool.Result{JSON: body, RowsReturned: 1}, err
	}}, nil
}
