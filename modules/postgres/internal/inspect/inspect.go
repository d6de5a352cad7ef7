// Package inspect looks at a database once, on connections of its own, for the
// commands that run without a gateway: `policy` and `doctor`.
package inspect

import (
	"context"
	"fmt"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/catalog"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// Catalog loads a database's catalog as a provider with this policy would.
func Catalog(url string, p *policy.Policy) (*policy.Catalog, error) {
	pool := pgexec.NewLazyPool(url)
	defer pool.Retire()
	s, err := catalog.Load(pool, catalog.SourceOf(url, p), true)
	if err != nil {
		return nil, fmt.Errorf("read the database's catalog: %w", err)
	}
	return s.Catalog, nil
}

// Query runs a query on the system catalogs that gives one JSON object for each T.
func Query[T any](ctx context.Context, url, query string, params ...any) ([]T, error) {
	pool := pgexec.NewLazyPool(url)
	defer pool.Retire()
	settings := pgexec.Settings{SearchPath: "pg_catalog", StatementTimeout: catalog.Timeout, LockTimeout: catalog.Timeout}
	return pgexec.InspectJSON[T](ctx, pool, pgexec.Session{Settings: settings}, query, params...)
}
