// Package dryrun tells an operator what the policy in force makes of a statement,
// or of ordinary uses of tables, as if a caller that may write had sent them. It
// runs none of them.
package dryrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/catalog"
	"github.com/gatehouse/gatehouse/policy"
)

const (
	maxProbes      = 250
	maxProbeTables = 50
)

// Base stands for the policy outside the profiles. No profile can have this name.
const Base = "(base)"

// A Request has either one statement or probes.
type Request struct {
	Database string  `json:"database"`
	Profile  string  `json:"profile"`
	SQL      *string `json:"sql"`
	Probes   []Probe `json:"probes"`

	// Attributes are the sender's. If it is nil, none counts as missing.
	Attributes Attributes `json:"attributes"`
}

// An Answer has a verdict for the statement, or for each probe that was kept.
type Answer struct {
	Verdicts    []Verdict `json:"verdicts"`
	Truncated   bool      `json:"truncated"`
	TotalTables int       `json:"total_tables"`
	PolicyHash  string    `json:"policy_hash"`
	Profile     string    `json:"profile"`

	// UsedCatalog is false if the verdicts come from the text alone.
	UsedCatalog bool `json:"used_catalog"`
}

// A Verdict names its probe, if it has one.
type Verdict struct {
	Probe *Probe `json:"probe,omitempty"`
	ShownVerdict
}

// A Database is the one that a request names, under its profile.
type Database struct {
	Policy             *policy.Policy
	PolicyHash, Tenant string
	Catalog            *catalog.Cache

	// Decide is the path of live calls. It gives a verdict for each request, from
	// the text alone if it also gives an error.
	Decide func(context.Context, []policy.Request) ([]policy.Verdict, error)
}

// Validate words its error for the operator.
func (r Request) Validate() error {
	switch {
	case (r.SQL == nil) == (r.Probes == nil):
		return errors.New("send exactly one of sql and probes")
	case r.SQL == nil && (len(r.Probes) == 0 || len(r.Probes) > maxProbes):
		return fmt.Errorf("send 1 to %d probes, not %d", maxProbes, len(r.Probes))
	}
	for i, p := range r.Probes {
		if !p.valid() {
			return fmt.Errorf("probe %d needs a table, as name or schema.name, and an action: select, insert, update or delete", i+1)
		}
	}
	return nil
}

// Run answers a request that is valid.
func (db Database) Run(ctx context.Context, r Request) Answer {
	if r.SQL != nil {
		answer := db.decide(ctx, []string{*r.SQL}, r.Attributes)
		answer.TotalTables = len(answer.Verdicts[0].Tables)
		return answer
	}
	probes, tables := limitTables(r.Probes)
	answer := db.decide(ctx, db.statements(ctx, probes), r.Attributes)
	answer.Truncated, answer.TotalTables = tables > maxProbeTables, tables
	for i := range probes {
		answer.Verdicts[i].Probe = &probes[i]
	}
	return answer
}

func (db Database) decide(ctx context.Context, statements []string, attributes map[string]string) Answer {
	requests := make([]policy.Request, len(statements))
	for i, sql := range statements {
		requests[i] = policy.Request{SQL: sql, MayWrite: true}
	}
	verdicts, err := db.Decide(ctx, requests)
	answer := Answer{PolicyHash: db.PolicyHash, Profile: cmp.Or(db.Policy.Profile(), Base), UsedCatalog: err == nil}
	for _, v := range verdicts {
		if attributes != nil {
			v = v.WithAttributes(attributes)
		}
		answer.Verdicts = append(answer.Verdicts, Verdict{ShownVerdict: Show(v)})
	}
	return answer
}

// limitTables keeps the probes of the first maxProbeTables tables, and counts all tables.
func limitTables(probes []Probe) (kept []Probe, tables int) {
	rank := map[string]int{}
	for _, p := range probes {
		if rank[p.Table] == 0 {
			rank[p.Table] = len(rank) + 1
		}
		if rank[p.Table] <= maxProbeTables {
			kept = append(kept, p)
		}
	}
	return kept, len(rank)
}
