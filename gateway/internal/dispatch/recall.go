package dispatch

import (
	"cmp"
	"context"
	"errors"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/arguments"
	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/internal/journal"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

const withheldResult = `{"note":"The call ran. Its result is withheld, as you may no longer use the tool."}`

// Recall returns the outcome of an approved plan, as today's rules let its agent see it.
func (d *Dispatcher) Recall(ctx context.Context, p *approval.Plan) (approval.Outcome, error) {
	write, err := d.Journal.Find(ctx, p.ID)
	if err != nil && !errors.Is(err, journal.ErrNoWrite) {
		return approval.Outcome{}, err
	}
	outcome, err := d.recallResult(ctx, p)
	if err == nil {
		outcome = d.spendOutcome(p, outcome)
	}
	outcome.Undone = write != nil && write.State == journal.Undone
	return outcome, err
}

func (d *Dispatcher) recallResult(ctx context.Context, p *approval.Plan) (approval.Outcome, error) {
	// Only the plan names its budget, so the call's decision may not have brought the use.
	generation, err := d.Budgets.Load(ctx, p.User)
	if err != nil {
		return approval.Outcome{}, err
	}
	agent, err := d.Authority.AgentAt(ctx, generation, p.Credential)
	if err != nil {
		return approval.Outcome{}, err
	}
	kept, entry := p.Outcome, agent.View.Find(p.Tool)
	if len(kept.Result) == 0 { // as stores of format 6 may have it
		kept.Result = []byte("{}")
	}
	switch {
	case entry == nil && kept.Rules != "":
		return approval.Outcome{Result: []byte(withheldResult)}, nil
	case entry == nil || entry.Recall == nil:
		return kept, nil
	case p.Erased: // the tool can't judge a result without its arguments
		return approval.Outcome{Result: []byte(approval.ErasedResult)}, nil
	}
	args, err := arguments.Decode(p.Call.Args)
	if err != nil {
		return approval.Outcome{}, err
	}
	result, err := contract.Guard(func() (tool.Result, error) {
		return entry.Recall(ctx, tool.Call{Caller: agent.Caller, Args: args, Vault: p.Call.Tokens}, tool.Result{
			JSON: kept.Result, Personal: kept.Personal, Blocks: kept.Blocks, Untrusted: kept.Untrusted, Secret: kept.Secret, Rules: kept.Rules,
			Budget: kept.Budget, RowsReturned: kept.Rows,
		})
	})
	if err == nil {
		result, err = contract.Result(result)
	}
	return approval.Outcome{
		Result: result.JSON, Personal: result.Personal, Untrusted: cmp.Or(result.Untrusted, kept.Untrusted), Secret: cmp.Or(result.Secret, kept.Secret),
		Blocks: result.Blocks, Budget: result.Budget, Rows: result.RowsReturned,
	}, err
}
