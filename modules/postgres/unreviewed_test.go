package postgres

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const (
	toReview = `CREATE TABLE users (id int PRIMARY KEY, name text, email text, phone text, note text);
		INSERT INTO users VALUES (1, 'Ada', 'hidden', 'hidden', 'open');
		CREATE VIEW directory AS SELECT id, phone AS dial FROM users;
		CREATE TABLE visits (n int, ip text) PARTITION BY LIST (n); CREATE TABLE visits_1 PARTITION OF visits FOR VALUES IN (1);
		INSERT INTO visits VALUES (1, 'hidden');
		CREATE TABLE staff (id int, first_name text, ssn text, dob date); INSERT INTO staff VALUES (1, 'Bo', 'hidden');
		CREATE VIEW roster AS SELECT id, first_name, ssn FROM staff`

	reviewing = `table_access: {default: read_write, tables: {staff: deny, roster: read_write}}
column_masks: {users: {name: none, email: full-redact, gone: none}, staff: {first_name: {t: none}}}
`
)

func TestUnreviewedColumnsOfEachProfile(t *testing.T) {
	t.Parallel()
	file, err := policy.Parse([]byte(reviewing+`profiles:
  - {name: bare, column_masks: {visits: {ip: none}}, table_access: {tables: {staff: deny}}}
  - {name: closed, table_access: {default: deny, tables: {visits_1: read}}}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	catalog, err := ReadCatalog(execute(t, storetest.Database(t), toReview))
	if err != nil {
		t.Fatal(err)
	}
	base := file.Databases[0].Policy
	for p, want := range map[*policy.Policy]string{
		base:               "roster.ssn users.phone visits.ip ",
		base.Profiles()[0]: "users.name users.email users.phone ",
		base.Profiles()[1]: "visits_1.ip ",
	} {
		var got string
		for _, c := range p.Unreviewed(catalog) {
			got += fmt.Sprintf("%s.%s ", c.Table.Name, c.Column)
		}
		if got != want {
			t.Errorf("profile %q: got %s, want %s", p.Profile(), got, want)
		}
	}
}

func TestNoneChangesNothing(t *testing.T) {
	t.Parallel()
	const text = "table_access: {default: read}\ncolumn_masks: {users: {name: none, gone: none}}"
	url := execute(t, storetest.Database(t), toReview+`; CREATE FUNCTION first_note() RETURNS text LANGUAGE sql AS 'SELECT note FROM users'`)
	p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, text)})
	has(t, query(t, p, writer(), "SELECT name, phone, first_note() FROM users").body, `"name":"Ada","phone":"hidden","first_note":"open"`)
	lacks(t, call(t, p, writer(), "describe_table", `{"table":"users"}`).body, "mask")
	has(t, post(t, p.PolicyHandler(), text, http.StatusOK), "`users.gone`, which doesn't exist")
}

func TestUnreviewedColumnsAreWithheld(t *testing.T) {
	t.Parallel()
	for name, masks := range map[string]string{"with masks": reviewing, "alone": "table_access: {default: read_write}\n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := execute(t, storetest.Database(t), toReview+`; CREATE TABLE plain (n int); INSERT INTO plain VALUES (1);
				CREATE FUNCTION peek() RETURNS text LANGUAGE sql AS 'SELECT phone FROM users'`)
			p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, masks+"unreviewed_columns: withhold")})
			for _, c := range []struct{ change, sql, want string }{
				{"", "TABLE users", `"phone":null,"note":"open"`},
				{"", "SELECT to_json(u) FROM users u", `"phone":null`},
				{"", "SELECT id FROM users WHERE phone > 'a'", "give `public.users.phone` a mask, or `none`"},
				{"", "TABLE directory", `"dial":null`},
				{"", "SELECT dial FROM directory", "give `public.users.phone` a mask"},
				{"", "TABLE visits_1", `"ip":null`},
				{"", "SELECT ip FROM visits_1", "give `public.visits.ip` a mask"},
				{"", "TABLE roster", `"ssn":null`},
				{"", "SELECT ssn FROM roster", "nobody has reviewed it"},
				{"", "UPDATE users SET note = 'open' WHERE id = 1 RETURNING *", `"phone":null`},
				{"", "UPDATE users SET note = phone WHERE id = 1", "column_masking"},
				{"", "SELECT peek()", "functions.allow"},
				{"", "TABLE pg_stats", "table_access"},
				{"ALTER TABLE plain ADD email text DEFAULT 'hidden'", "TABLE plain", `"email":null`},
				{"ALTER TABLE visits ADD phone text DEFAULT 'hidden'", "TABLE visits_1", `"phone":null`},
				{"CREATE TABLE leads AS SELECT 1 AS n, 'hidden' AS name", "TABLE leads", `"n":1,"name":null`},
			} {
				if c.change != "" {
					query(t, p, writer(), c.sql) // so that a verdict is cached
					execute(t, url, c.change)
				}
				got := query(t, p, writer(), c.sql).body
				has(t, got, c.want)
				lacks(t, got, "hidden")
			}
			has(t, call(t, p, writer(), "describe_table", `{"table":"users"}`).body, "withheld: it looks like a phone number")
			for _, sql := range []string{"DELETE FROM users WHERE id = 1", "DELETE FROM roster WHERE id = 1"} {
				effect := preview(t, prepareStep(t, p, sql))
				has(t, encode(t, effect.Sample), "id")
				lacks(t, encode(t, effect), "hidden")
			}
		})
	}
}
