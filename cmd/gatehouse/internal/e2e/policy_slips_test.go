package e2e

import (
	"strings"
	"testing"
)

func TestValidateDoctorAndTheLogNameWhatCannotWork(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addShop().execute(desksSchema)
	s.run("policy", "validate", s.file("policy.yaml", desksPolicy), "--strict")
	file := s.file("policy.yaml", `table_access: {default: deny}
profiles: [{name: support, table_access: {}, claims: true, row_filters: {customer: "store_id = attribute('store')"}}]`)
	srv := s.serve()
	for _, said := range []string{s.run("policy", "validate", file), s.run("doctor"), srv.log()} {
		wantWords(t, said, "profile support: the row filter of `public.customer` can't run", "integer = text", "`claims` has no effect", "has no `default`")
	}
}

func TestPolicyDiffListsSettingsAndWhatAPostWouldKeep(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	serveDesks(s)
	next := strings.Replace(desksPolicy, "orders: read_write", "orders: read_write, visits: read_write", 1) + `
claims: {app: {id: store}}
labels: {secret_tables: [cards], untrusted_columns: [orders.note]}
budgets: {bytes_per_day: 9}
approvals: {row_changes: true}
guardrails: {block_ddl: false}
functions: {allow: [f]}`
	base := s.diff(next).want("kept_by_post", []any{}).at("profiles.0").want("writable_tables", []any{"public.visits"})
	base.at("settings").wantLines("key was now", "claims  {app: {id: store}}", "labels.secret_tables  cards", "labels.untrusted_columns  orders.note",
		"budgets.bytes_per_day  9", "approvals.row_changes false true", "guardrails.block_ddl true false", "functions.allow  f")
	wantWords(t, s.run("policy", "diff", s.file("next.yaml", "table_access: {tables: {products: read_write}}")),
		"becomes writable: public.products", "POST /admin/policy would keep", "post `profiles: []`", "post `column_masks: {}`")
}

func TestDoctorNamesThoseWhomNoProfileBinds(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, _ := serveDesks(s)
	s.run("user", "add", "dan", "--groups", "sql.read,sql.support.read")
	s.run("user", "add", "eve", "--groups", "sql.read,sql.finance.read")
	s.token("cat", "sql.finance.read")
	said := s.run("doctor")
	wantWords(t, said, "dan holds sql.read beside sql.support.read")
	wantNoWords(t, said, "ana holds", "eve holds", "no database or profile makes")

	srv.send("POST /admin/policy", strings.Replace(desksPolicy, "name: finance", "name: finances", 1), bearer(indexerToken)).is(200)
	agent := s.tokenID("cat")
	wantWords(t, s.run("doctor"), "eve holds sql.finance.read, which no database or profile makes", agent+" of cat holds sql.finance.read")
	s.run("token", "revoke", agent)
	wantNoWords(t, s.run("doctor"), agent)
}
