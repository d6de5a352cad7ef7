package postgres

import (
	"context"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/policy"
)

func (a *activePolicy) listDatabasesTool() definition {
	return definition{
		name:        "list_databases",
		title:       "List databases",
		description: "List the databases that you may use, each with its default table access and its guardrails. The other SQL tools take these names.",
		prepare: func(_ context.Context, r request) (tool.Step, error) {
			return tool.Step{Facts: r.facts, Run: func(_ context.Context, scope tool.Scope) (tool.Result, error) {
				return a.listDatabases(r.Caller, scope)
			}}, nil
		},
	}
}

type listedDatabase struct {
	Name                string       `json:"name"`
	Profile             string       `json:"profile,omitempty"`
	Default             policy.Level `json:"table_access_default"`
	BlockUnqualifiedDML bool         `json:"guardrails_block_unqualified_dml"`
	BlockDDL            bool         `json:"guardrails_block_ddl"`
	BlockDML            bool         `json:"guardrails_block_dml"`
}

func (a *activePolicy) listDatabases(c tool.Caller, scope tool.Scope) (tool.Result, error) {
	databases := []listedDatabase{}
	for _, db := range a.readable(c) {
		g := db.policy.Guardrails()
		databases = append(databases, listedDatabase{db.name, db.policy.Profile(), db.policy.DefaultLevel(), g.BlockUnqualifiedDML, g.BlockDDL, g.BlockDML})
	}
	return answer(struct {
		Databases []listedDatabase `json:"databases"`
		AuditID   string           `json:"auditId"`
	}{databases, scope.AuditID}, len(databases))
}
