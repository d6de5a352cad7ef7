package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

const (
	maxProbes      = 250
	maxProbeTables = 50
)

type dryRunRequest struct {
	Database string  `json:"database"`
	SQL      *string `json:"sql"`
	Probes   []probe `json:"probes"`
}

type probe struct {
	Table  string `json:"table"`
	Action string `json:"action"`
}

type dryRunVerdict struct {
	Probe *probe `json:"probe,omitempty"`
	ShownVerdict
}

type dryRunAnswer struct {
	Verdicts    []dryRunVerdict `json:"verdicts"`
	Truncated   bool            `json:"truncated"`
	TotalTables int             `json:"total_tables"`
	PolicyHash  string          `json:"policy_hash"`

	// UsedCatalog is false if the verdicts come from the text alone.
	UsedCatalog bool `json:"used_catalog"`
}

// DryRunHandler serves POST /admin/dry-run. Its caller must have checked the
// operator's token, and capped the body.
func (p *Provider) DryRunHandler() http.Handler { return p.adminHandler(p.dryRun) }

func (p *Provider) dryRun(r *http.Request, body []byte) (any, error) {
	var asked dryRunRequest
	if err := json.Unmarshal(body, &asked); err != nil {
		return nil, badRequest("the body must be a JSON object with sql or probes: " + err.Error())
	}
	return p.rehearse(r.Context(), asked)
}

func (p *Provider) usableLineup(ctx context.Context) (*lineup, error) {
	l, err := p.refresh(ctx)
	if err == nil && l.fault != nil {
		return nil, &statusError{http.StatusServiceUnavailable, l.fault.Error()}
	}
	return l, err
}

func (p *Provider) rehearse(ctx context.Context, asked dryRunRequest) (*dryRunAnswer, error) {
	requests, probes, tables, err := asked.statements()
	if err != nil {
		return nil, err
	}
	l, err := p.usableLineup(ctx)
	if err != nil {
		return nil, err
	}
	db := l.database(asked.Database)
	if db == nil {
		return nil, badRequest(fmt.Sprintf("unknown database %q: use one of %s", asked.Database, strings.Join(l.names(), ", ")))
	}

	db.scopeProbes(ctx, probes, requests, l.tenant)
	verdicts, err := db.decide(ctx, false, requests...)
	reply := &dryRunAnswer{Truncated: tables > maxProbeTables, TotalTables: tables, PolicyHash: l.file.Hash, UsedCatalog: err == nil}
	for i, v := range verdicts {
		shown := dryRunVerdict{ShownVerdict: Show(v.Verdict)}
		if probes != nil {
			shown.Probe = &probes[i]
		} else {
			reply.TotalTables = len(v.Tables)
		}
		reply.Verdicts = append(reply.Verdicts, shown)
	}
	return reply, nil
}

// statements returns what to judge, as if a caller that may write had sent it.
// For probes it also returns those that it kept, and counts all their tables.
func (asked dryRunRequest) statements() (requests []policy.Request, kept []probe, tables int, err error) {
	switch {
	case (asked.SQL == nil) == (asked.Probes == nil):
		return nil, nil, 0, badRequest("send exactly one of sql and probes")
	case asked.SQL != nil:
		return []policy.Request{{SQL: *asked.SQL, MayWrite: true}}, nil, 0, nil
	case len(asked.Probes) == 0 || len(asked.Probes) > maxProbes:
		return nil, nil, 0, badRequest(fmt.Sprintf("send 1 to %d probes, not %d", maxProbes, len(asked.Probes)))
	}
	rank := map[string]int{}
	for i, p := range asked.Probes {
		sql, ok := p.statement()
		if !ok {
			return nil, nil, 0, badRequest(fmt.Sprintf("probe %d needs a table, as name or schema.name, and an action: select, insert, update or delete", i+1))
		}
		if rank[p.Table] == 0 {
			rank[p.Table] = len(rank) + 1
		}
		if rank[p.Table] <= maxProbeTables {
			requests, kept = append(requests, policy.Request{SQL: sql, MayWrite: true}), append(kept, p)
		}
	}
	return requests, kept, len(rank), nil
}

// statement is an ordinary use of the table: a change picks its rows.
func (p probe) statement() (sql string, ok bool) {
	parts := strings.SplitN(p.Table, ".", 2)
	if parts[0] == "" || parts[len(parts)-1] == "" || strings.ContainsRune(p.Table, 0) {
		return "", false
	}
	switch table := sqlquote.Identifier(parts...); p.Action {
	case "select":
		return "SELECT * FROM " + table, true
	case "insert":
		return "INSERT INTO " + table + " DEFAULT VALUES", true
	case "update":
		return "UPDATE " + table + " SET id = 1 WHERE id = 1", true
	case "delete":
		return "DELETE FROM " + table + " WHERE id = 1", true
	default:
		return "", false
	}
}
