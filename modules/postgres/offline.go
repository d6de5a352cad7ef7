package postgres

import (
	"context"
	"fmt"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// ReadCatalog is ReadCatalogFor a policy with no role and no search path.
func ReadCatalog(url string) (*policy.Catalog, error) {
	return ReadCatalogFor(url, policy.Default().Databases[0].Policy)
}

// ReadCatalogFor loads a database's catalog once, as a Provider with this policy
// would, for a command that has no store.
func ReadCatalogFor(url string, p *policy.Policy) (*policy.Catalog, error) {
	t := &target{address: addressOf(url, p)}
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
	t := &target{address: address{url: url}}
	defer t.retire()
	settings := pgexec.Settings{SearchPath: "pg_catalog", StatementTimeout: catalogTimeout, LockTimeout: catalogTimeout}
	return inspect[T](ctx, t, pgexec.Session{Settings: settings}, query, params...)
}
