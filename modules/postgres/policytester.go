package postgres

import (
	"context"
	"errors"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// Databases implements tool.PolicyTester.
func (p *Provider) Databases(ctx context.Context) ([]string, error) {
	l, err := p.usableLineup(ctx)
	if err != nil {
		return nil, forPerson(err)
	}
	return l.names(), nil
}

// Try implements tool.PolicyTester, by the path of POST /admin/dry-run.
func (p *Provider) Try(ctx context.Context, database, statement string) (tool.Verdict, error) {
	answer, err := p.rehearse(ctx, dryRunRequest{Database: database, SQL: &statement})
	if err != nil {
		return tool.Verdict{}, forPerson(err)
	}
	v := answer.Verdicts[0]
	return tool.Verdict{Decision: v.Decision, Rule: v.MatchedRule, Reason: v.Reason, Tables: v.Tables, TextOnly: !answer.UsedCatalog}, nil
}

func forPerson(err error) error {
	if refused, ok := errors.AsType[*statusError](err); ok {
		return &tool.Error{Class: "refused", Message: refused.message}
	}
	return err
}
