package postgres

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/admin"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/dryrun"
)

// PolicyHandler serves POST /admin/policy. Its caller must have checked the
// operator's token, and capped the body.
func (p *Provider) PolicyHandler() http.Handler { return p.routes().PolicyHandler() }

// DryRunHandler serves POST /admin/dry-run. Its caller must have checked the
// operator's token, and capped the body.
func (p *Provider) DryRunHandler() http.Handler { return p.routes().DryRunHandler() }

func (p *Provider) routes() admin.Routes {
	return admin.Routes{Enabled: p.enabled(), Log: p.cfg.Log, Apply: p.applyPosted, DryRun: p.dryRun}
}

func (p *Provider) applyPosted(ctx context.Context, text []byte) (admin.Applied, error) {
	stored, err := p.storePosted(ctx, text)
	if err != nil {
		return admin.Applied{}, err
	}
	// The policy binds from its commit on: the gateway asks for the catalog
	// before it records another call. This only puts the log line here.
	_, _ = p.refresh(ctx)
	return admin.Applied{At: stored.appliedAt(), Hash: stored.Hash, Warnings: p.checkLabels(ctx)}, nil
}

func (p *Provider) dryRun(ctx context.Context, request dryrun.Request) (dryrun.Answer, error) {
	if err := request.Validate(); err != nil {
		return dryrun.Answer{}, admin.BadRequest(err.Error())
	}
	active, err := p.usablePolicy(ctx)
	if err != nil {
		return dryrun.Answer{}, err
	}
	db := active.database(request.Database)
	if db == nil {
		return dryrun.Answer{}, admin.BadRequest(fmt.Sprintf("unknown database %q: use one of %s", request.Database, strings.Join(active.names(), ", ")))
	}
	return dryrun.Database{
		Policy: db.policy, PolicyHash: active.file.Hash, Tenant: db.tenant, Catalog: db.catalog, Decide: db.verdicts,
	}.Run(ctx, request), nil
}

func (p *Provider) usablePolicy(ctx context.Context) (*activePolicy, error) {
	active, err := p.refresh(ctx)
	if err == nil && active.fault != nil {
		return nil, &admin.Error{Status: http.StatusServiceUnavailable, Message: active.fault.Error()}
	}
	return active, err
}

// Databases implements tool.PolicyTester.
func (p *Provider) Databases(ctx context.Context) ([]string, error) {
	a, err := p.usablePolicy(ctx)
	if err != nil {
		return nil, forPerson(err)
	}
	return a.names(), nil
}

// Try implements tool.PolicyTester, by the path of POST /admin/dry-run.
func (p *Provider) Try(ctx context.Context, database, statement string) (tool.Verdict, error) {
	answer, err := p.dryRun(ctx, dryrun.Request{Database: database, SQL: &statement})
	if err != nil {
		return tool.Verdict{}, forPerson(err)
	}
	v := answer.Verdicts[0]
	return tool.Verdict{Decision: v.Decision, Rule: v.MatchedRule, Reason: v.Reason, Tables: v.Tables, TextOnly: !answer.UsedCatalog}, nil
}

func forPerson(err error) error {
	if refused, ok := errors.AsType[*admin.Error](err); ok {
		return &tool.Error{Class: "refused", Message: refused.Message}
	}
	return err
}
