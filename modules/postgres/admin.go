package postgres

import (
	"context"
	"net/http"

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
	stored, kept, err := p.storePosted(ctx, text)
	if err != nil {
		return admin.Applied{}, err
	}
	// The policy binds from its commit on: the gateway asks for the catalog
	// before it records another call. This only puts the log line here.
	_, _ = p.refresh(ctx)
	return admin.Applied{At: stored.appliedAt(), Hash: stored.Hash, Kept: kept, Warnings: p.checkPolicy(ctx)}, nil
}

func (p *Provider) dryRun(ctx context.Context, request dryrun.Request) (dryrun.Answer, error) {
	if err := request.Validate(); err != nil {
		return dryrun.Answer{}, admin.BadRequest(err.Error())
	}
	if request.Profile == dryrun.Base {
		request.Profile = ""
	}
	active, db, err := p.namedDatabase(ctx, request.Database, request.Profile)
	if err != nil {
		return dryrun.Answer{}, err
	}
	return dryrun.Database{
		Policy: db.policy, PolicyHash: active.file.Hash, Tenant: db.tenant, Catalog: db.catalog, Decide: db.verdicts,
	}.Run(ctx, request), nil
}

func (p *Provider) namedDatabase(ctx context.Context, name, profile string) (*activePolicy, *database, error) {
	active, err := p.usablePolicy(ctx)
	if err != nil {
		return nil, nil, err
	}
	if active.file == nil {
		return nil, nil, admin.BadRequest("no SQL database is set up")
	}
	d, err := active.file.Find(name, profile)
	if err != nil {
		return nil, nil, admin.BadRequest(err.Error())
	}
	return active, active.database(d.Name).profile(profile), nil
}

func (p *Provider) usablePolicy(ctx context.Context) (*activePolicy, error) {
	active, err := p.refresh(ctx)
	if err == nil && active.fault != nil {
		return nil, &admin.Error{Status: http.StatusServiceUnavailable, Message: active.fault.Error()}
	}
	return active, err
}
