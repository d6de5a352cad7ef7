package doctor

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres"
	"github.com/gatehouse/gatehouse/store"
)

// checkSavedQueries repeats the checks of an install, under the policy in force.
func (e *checker) checkSavedQueries(ctx context.Context, st *store.Store) {
	modules, _ := store.Modules(ctx, st) // checkUpstreams reports the error
	modules = slices.DeleteFunc(modules, func(m store.InstalledModule) bool { return !m.Active || m.Provider != postgres.ModuleProvider })
	if len(modules) == 0 {
		return
	}
	sql, err := postgres.New(ctx, st, postgres.Config{
		URL: e.SQLURL, PolicyFile: e.PolicyFile, Tenant: e.Tenant, Getenv: e.Getenv, Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		e.fail("saved queries", "they can't be checked: "+err.Error(), "Correct GATEHOUSE_SQL_URL or the policy.")
		return
	}
	defer sql.Close()
	installer := postgres.Installer{Provider: func(context.Context) (*postgres.Provider, error) { return sql, nil }}
	for _, m := range modules {
		check := "saved queries " + m.ID
		err := installer.Recheck(ctx, m)
		if err == nil {
			e.pass(check, "the policy in force allows each statement, and Postgres can prepare it")
			continue
		}
		for cause := range strings.SplitSeq(err.Error(), "\n") {
			e.fail(check, cause, "Correct the policy or the database, or run `gatehouse module upgrade` with a corrected manifest.")
		}
	}
}
