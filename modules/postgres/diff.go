package postgres

import (
	"context"
	"errors"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/catalog"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/policydiff"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/store"
)

// A DiffRequest has the two policies, and says what to replay.
type DiffRequest = policydiff.Request

// A DiffSender is a person, or one of their agents.
type DiffSender = policydiff.Sender

// A DiffReport is what the next policy would change.
type DiffReport = policydiff.Report

// DiffPolicies decides the audit log's recent statements under two policies, and compares
// what each shows. It reads the databases' catalogs, runs no statement and stores nothing.
func DiffPolicies(ctx context.Context, st *store.Store, request DiffRequest) (DiffReport, error) {
	p := &Provider{store: st, cfg: Config{Tenant: request.Tenant}}
	return policydiff.Compare(ctx, st, request, p.diffSide(ctx, request.InForce), p.diffSide(ctx, request.Next))
}

// diffSide builds a policy as for serving it, and takes one snapshot for all its decisions.
func (p *Provider) diffSide(ctx context.Context, file *policy.File) policydiff.Side {
	var bases []*database
	for _, d := range file.Databases {
		bases = append(bases, p.newBase(d, nil))
	}
	side := policydiff.Side{Offered: p.newActivePolicy(file, bases).catalog}
	for _, base := range bases {
		d := &policydiff.Database{Name: base.name, URL: base.source.URL}
		profiles := map[*database]*policydiff.Profile{}
		for _, db := range base.withProfiles() {
			profile := &policydiff.Profile{Policy: db.policy, MayWrite: db.mayWrite, WhyNoWrite: db.whyNoWrite}
			if d.Unread == nil {
				var s *catalog.Snapshot
				if s, d.Unread = db.snapshot(ctx); d.Unread == nil {
					profile.Catalog, profile.Tables = s.Catalog, s.Tables()
				}
			}
			d.Profiles, profiles[db] = append(d.Profiles, profile), profile
		}
		d.Choose = func(c tool.Caller) *policydiff.Profile { return profiles[base.under(c)] }
		side.Databases = append(side.Databases, d)
		base.pool.Retire()
	}
	return side
}

func (db *database) snapshot(ctx context.Context) (*catalog.Snapshot, error) {
	if db.source.URL == "" {
		return nil, errors.New("no database is named in --sql-url or GATEHOUSE_SQL_URL")
	}
	return db.catalog.Get(ctx)
}
