package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// ShownVerdict is a verdict as an operator sees it, in a dry run or a terminal.
type ShownVerdict struct {
	// Decision is allow, hold or deny.
	Decision    string   `json:"decision"`
	Reason      string   `json:"reason"`
	MatchedRule string   `json:"matched_rule"`
	Tables      []string `json:"tables"`
	Action      string   `json:"action"`
}

// Show words a verdict for an operator.
func Show(v policy.Verdict) ShownVerdict {
	shown := ShownVerdict{
		Decision: "deny", Reason: v.Reason, MatchedRule: v.MatchedRule,
		Tables: append([]string{}, v.Tables...), Action: strings.ToLower(v.StatementType),
	}
	if v.Hold != "" {
		shown.Decision = "hold"
	} else if v.Allowed {
		shown.Decision = "allow"
	}
	return shown
}

// ReadCatalog loads a database's catalog once, as a Provider would, for a
// command that has no store.
func ReadCatalog(url string) (*policy.Catalog, error) {
	t := &target{url: url}
	defer t.retire()
	t.definitions.Store(true)
	s, err := t.loadSnapshot()
	if err != nil {
		return nil, fmt.Errorf("read the database's catalog: %w", err)
	}
	return s.catalog, nil
}

// inspectOnce runs a query of ours on connections of its own.
func inspectOnce[T any](ctx context.Context, url, query string, params ...any) ([]T, error) {
	t := &target{url: url}
	defer t.retire()
	settings := pgexec.Settings{SearchPath: "pg_catalog", StatementTimeout: catalogTimeout, LockTimeout: catalogTimeout}
	return inspect[T](ctx, t, pgexec.Session{Settings: settings}, query, params...)
}

// MayTakeRole reports whether a role exists, and the user in url is a member of it.
func MayTakeRole(ctx context.Context, url, role string) (bool, error) {
	rows, err := inspectOnce[struct{}](ctx, url,
		`SELECT json_build_object() FROM pg_roles WHERE rolname = $1 AND pg_has_role(session_user, oid, 'MEMBER')`, role)
	return len(rows) > 0, err
}
