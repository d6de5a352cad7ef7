package e2e

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
)

func wantEachOnce(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if n := strings.Count(text, part); n != 1 {
			t.Errorf("%q is there %d times:\n%s", part, n, text)
		}
	}
}

func TestDoctorListsUnreviewedColumns(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addShop().execute(`CREATE TABLE leads (email text, phone text, memo text); INSERT INTO leads (memo) VALUES ('ask ada@example.org')`)
	s.member("ada", "sql.read")
	file := s.file("policy.yaml", `column_masks: {leads: {phone: none}}
profiles: [{name: same}, {name: bare, column_masks: {}}, {name: also, column_masks: {}}]`)
	wantEachOnce(t, s.run("doctor"), "database: agents can read unreviewed columns of public.leads: email (an e-mail address)\n", "email (",
		"profile bare, profile also: agents can read unreviewed columns of public.leads: phone (a phone number)\n")
	s.run("policy", "validate", "--strict", file)

	text := s.run("policy", "init", "--sample")
	wantWords(t, text, "memo: full-redact")
	s.file("policy.yaml", text)
	wantNoWords(t, s.run("doctor"), "unreviewed")
}

func TestProfilesAreCheckedAsTheBaseIs(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	conn, role := s.addShop().connect(), "review_"+strings.ToLower(rand.Text())
	s.member("ada", "sql.read")
	grant := func(statements string) {
		_, err := conn.Exec(context.WithoutCancel(t.Context()), strings.ReplaceAll(statements, "ROLE_", role))
		must(t, err)
	}
	grant(`CREATE ROLE ROLE_; GRANT SELECT ON products TO ROLE_; GRANT ALL ON orders TO ROLE_`)
	defer grant(`DROP OWNED BY ROLE_; DROP ROLE ROLE_`)
	file := s.file("policy.yaml", `role: `+role+`
table_access: {default: deny, tables: {products: read, lost: read}}
profiles:
  - {name: same}
  - {name: clerk, table_access: {default: deny, tables: {orders: read_write, cards: read, typo: read}}, functions: {allow: [nothing]}}
  - {name: masked, column_masks: {products: {gone: null-out}}}
  - {name: ghost, role: nobody_has_this}`)
	both := []string{"`lost`", "profile clerk: `table_access.tables` names `typo`", "profile clerk: `functions.allow` names `nothing`",
		"profile masked: `column_masks` names `products.gone`"}
	wantEachOnce(t, s.run("policy", "validate", file), append(both, "profile ghost: `role` names")...)

	out := s.try("", "doctor").stdout
	wantEachOnce(t, out, append(both, "profile ghost: the policy's role", "profile clerk: the role "+role+" can't read what the policy allows: public.cards")...)
	// One profile needs the right to write, so nobody is told to revoke it.
	wantNoWords(t, out, "profile same", "can change what", "can read what the policy denies")
}
