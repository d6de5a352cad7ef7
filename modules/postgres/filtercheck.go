package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/catalog"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// CheckRowRules returns a sentence for each row filter that Postgres refuses, and one if
// the policy's claims can have no effect. It reads no table's rows.
func CheckRowRules(ctx context.Context, url string, p *policy.Policy) []string {
	db := &database{policy: p, target: targetFor(url, p, nil), settings: pgexec.Settings{StatementTimeout: catalog.Timeout, LockTimeout: p.Limits().LockTimeout}}
	defer db.pool.Retire()
	return db.checkRowRules(ctx, map[filterText]bool{})
}

// filtersAtOnce is how many row filters one statement has Postgres describe. Each locks its tables.
const filtersAtOnce = 50

// A filterText is the SQL of a policy.FilterRead, for one target.
type filterText struct {
	target *target
	sql    string
}

// checkRowRules passes over the filters in usable, and adds those that it finds so.
func (db *database) checkRowRules(ctx context.Context, usable map[filterText]bool) (warnings []string) {
	if !db.policy.FiltersRows() && !db.policy.PassesClaims() {
		return nil
	}
	unchecked := func(err error) []string {
		return append(warnings, "its row filters and claims were not checked: "+err.Error())
	}
	snapshot, err := db.catalog.Get(ctx)
	if err != nil {
		return unchecked(err)
	}
	session := db.session(tool.Caller{}, snapshot)
	reads := slices.DeleteFunc(db.policy.FilterReads(snapshot.Catalog), func(read policy.FilterRead) bool { return usable[filterText{db.target, read.SQL}] })
	for some := range slices.Chunk(reads, filtersAtOnce) {
		allFit := len(some) > 1 && db.tryFilter(ctx, session, together(some), false) == nil
		for _, read := range some {
			var err error
			if !allFit {
				err = db.tryFilter(ctx, session, read, false)
			}
			if e, ok := errors.AsType[*pgexec.ServerError](err); ok && isFaultOfText(e) {
				warnings = append(warnings, fmt.Sprintf("the row filter of `%s` can't run, so every statement that uses the table fails; Postgres says: %s", read.Relation, e.Message))
			} else if err != nil {
				return unchecked(err)
			}
			usable[filterText{db.target, read.SQL}] = err == nil
		}
	}
	if !db.policy.PassesClaims() {
		return warnings
	}
	exempt, err := pgexec.InspectJSON[string](ctx, db.pool, session,
		`SELECT pg_catalog.to_json(rolname) FROM pg_catalog.pg_roles WHERE rolname OPERATOR(pg_catalog.=) current_user AND (rolsuper OR rolbypassrls)`)
	if err != nil {
		return unchecked(err)
	}
	for _, role := range exempt {
		warnings = append(warnings, "`claims` has no effect on row-level security, as statements run as `"+role+"`, which is a superuser or has BYPASSRLS; set `role` to one that is neither")
	}
	return warnings
}

// together is a query that Postgres can describe only if it can describe each of the reads.
func together(reads []policy.FilterRead) policy.FilterRead {
	tests := make([]string, len(reads))
	for i, read := range reads {
		tests[i] = "EXISTS (" + read.SQL + ")"
	}
	return policy.FilterRead{SQL: "SELECT " + strings.Join(tests, ", ")}
}

// isFaultOfText holds if Postgres would refuse the statement at any time, and for any person.
func isFaultOfText(e *pgexec.ServerError) bool {
	return e.Parsing && slices.Contains([]string{"0A", "22", "3F", "42"}, e.Class())
}

// tryFilter has Postgres describe a read, or run it.
func (db *database) tryFilter(ctx context.Context, s pgexec.Session, read policy.FilterRead, run bool) error {
	return db.pool.Use(func(pool *pgexec.Pool) error {
		return pool.Examine(ctx, s, func(tx *pgexec.Tx) (err error) {
			if run {
				_, err = tx.Rows(pgexec.Query{SQL: read.SQL})
			} else {
				_, err = tx.Describe(read.SQL)
			}
			return err
		})
	})
}

// blameFilter gives a hint if a row filter fails by itself as the statement did. The error
// alone can't tell: a fence holds copies of the agent's comparisons, and a row may hold an attribute's value.
func (db *database) blameFilter(ctx context.Context, c tool.Caller, d decision, e *pgexec.ServerError) string {
	isQuoted := func(attribute string) bool { return strings.Contains(e.Message, `"`+c.Attributes[attribute]+`"`) }
	ofValue := !e.Parsing && e.Class() == "22" && slices.ContainsFunc(d.Attributes, isQuoted)
	if !d.Filtered || !ofValue && !isFaultOfText(e) {
		return ""
	}
	for _, read := range db.policy.FilterReads(d.snapshot.Catalog, d.Tables...) {
		quoted := slices.IndexFunc(read.Attributes, isQuoted)
		if ofValue && quoted < 0 {
			continue
		}
		alone, failed := errors.AsType[*pgexec.ServerError](db.tryFilter(ctx, db.showingSession(c, d.snapshot), read, ofValue))
		switch {
		case !failed || alone.SQLState != e.SQLState:
		case ofValue:
			return fmt.Sprintf("The attribute `%s` is at fault, not the statement: the row filter of `%s` can't use its value. "+
				"Tell the user. An administrator corrects it with `gatehouse user set-attributes`.", read.Attributes[quoted], read.Table)
		default:
			return fmt.Sprintf("The row filter of `%s` is at fault, not the statement. "+
				"Tell the user. An administrator finds the cause with `gatehouse policy validate`.", read.Table)
		}
	}
	return ""
}
