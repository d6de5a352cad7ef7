package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store/storetest"
)

type schemaAnswer struct {
	body   string
	Tables []struct {
		Database, Schema, Name string
		Columns                []string
	}
	LeftOut struct {
		Tables int
		Names  []string
	} `json:"left_out"`
	NotFound  []struct{ Nearest []string } `json:"not_found"`
	Note      string
	Truncated bool
}

func describeSchema(t testing.TB, p *Provider, c tool.Caller, args string) schemaAnswer {
	t.Helper()
	a := schemaAnswer{body: call(t, p, c, "describe_schema", args).body}
	if err := json.Unmarshal([]byte(a.body), &a); err != nil || a.Tables == nil {
		t.Fatalf("%s: %s, %v", args, a.body, err)
	}
	return a
}

func (a schemaAnswer) names() (names []string) {
	for _, t := range a.Tables {
		names = append(names, t.Schema+"."+t.Name)
	}
	return names
}

func (a schemaAnswer) is(t *testing.T, names ...string) {
	t.Helper()
	if !slices.Equal(a.names(), names) {
		t.Errorf("got %v, want %v", a.names(), names)
	}
}

const bookshop = `
CREATE TYPE state AS ENUM ('open', 'refunded', 'won''t ship');
CREATE TABLE customers (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, email varchar(80) NOT NULL UNIQUE, store int, "Full Name" text);
CREATE TABLE books (id int PRIMARY KEY, title text, "order" int);
CREATE TABLE orders (id serial PRIMARY KEY, customer_id int REFERENCES customers, state state, total int, placed timestamptz);
CREATE TABLE lines (order_id int REFERENCES orders, n int, item int REFERENCES books, PRIMARY KEY (order_id, n));
CREATE TABLE returns (o int, n int, why text, UNIQUE (n, o), FOREIGN KEY (n, o) REFERENCES lines (n, order_id));
CREATE TABLE visits (day date, page text) PARTITION BY RANGE (day);
CREATE TABLE visits_old PARTITION OF visits DEFAULT;
CREATE VIEW mailing AS SELECT id, email FROM customers;
CREATE MATERIALIZED VIEW titles AS SELECT title FROM books;
CREATE SCHEMA hr;
CREATE TABLE hr.teams (id int, name text);
CREATE TABLE hr.books (id int, team_id int);
COMMENT ON TABLE orders IS 'One for each checkout';
COMMENT ON COLUMN orders.total IS 'With tax';
INSERT INTO customers (email, store) SELECT i, i % 2 FROM generate_series(1, 1234) i;
INSERT INTO visits SELECT '2020-01-01' FROM generate_series(1, 7);
ANALYZE`

// serveScript puts the name of the test's database, which suits a role too, in place of <db>.
func serveScript(t *testing.T, script, rules string) (_ *Provider, url string) {
	t.Helper()
	url = storetest.Database(t)
	execute(t, url, strings.ReplaceAll(script, "<db>", databaseName(url)))
	if strings.Contains(script, "CREATE ROLE <db>") {
		// A role would outlast its database.
		t.Cleanup(func() {
			ctx := context.WithoutCancel(t.Context())
			c, err := pgx.Connect(ctx, url)
			if err != nil {
				t.Fatal(err)
			}
			_, err = c.Exec(ctx, fmt.Sprintf("DROP OWNED BY %s; DROP ROLE %[1]s", databaseName(url)))
			if err := errors.Join(err, c.Close(ctx)); err != nil {
				t.Error(err)
			}
		})
	}
	return start(t, newStore(t), Config{URL: url, Tenant: "1", PolicyFile: policyFile(t, strings.ReplaceAll(rules, "<db>", databaseName(url)))}), url
}

func TestDescribeSchemaWordsTables(t *testing.T) {
	t.Parallel()
	p, _ := serveScript(t, bookshop, `
table_access: {tables: {customers: read_write}}
column_masks: {customers: {email: consistent-hash}}
unreviewed_columns: withhold
notes:
  database: Amounts are in cents
  tables: {orders: Since 2019, visits: From the website}
  columns: {public.orders: {total: Before discounts}}`)
	all := describeSchema(t, p, writer(), `{}`)
	all.is(t, "public.books", "public.customers", "public.lines", "public.mailing", "public.orders", "public.returns", "public.titles",
		"public.visits", "hr.books", "hr.teams")
	has(t, all.body, `{"allowed":true,"database_note":"Amounts are in cents","tables":[`, `],"truncated":false,"auditId":"ID"}`,
		`{"schema":"public","name":"customers","access":"read_write","approx_rows":1200,"columns":["id integer primary key generated",`+
			`"email varchar(80) not null unique [masked: consistent-hash]","store integer","\"Full Name\" text [withheld: don't name it]"]}`,
		`"comment":"One for each checkout","note":"Since 2019"`, `"customer_id integer references customers(id)"`,
		`"state public.state enum('open','refunded','won''t ship')","total integer -- With tax -- Before discounts","placed timestamptz"]`,
		`"\"order\" integer"`, `"keys":["primary key (order_id, n)"]`, `"keys":["unique (n, o)","(n, o) references lines(n, order_id)"]`,
		`"name":"mailing","kind":"view","columns":["id integer","email varchar(80) [masked: from a masked column]"]`,
		`"kind":"materialized_view"`, `"kind":"partitioned_table","note":"From the website","approx_rows":7`, `"team_id integer likely joins teams(id)"`)
	lacks(t, describeSchema(t, p, holder(groupRead), `{}`).body, "read_write", "generated")
	has(t, describeSchema(t, p, writer(), `{"tables":["visits_old"]}`).body, `"note":"From the website"`)
	has(t, call(t, p, writer(), "describe_table", `{"table":"orders"}`).body,
		`"note":"Since 2019","database_note":"Amounts are in cents"`, `"comment":"With tax","note":"Before discounts"`)
}

func TestDescribeSchemaChoosesTables(t *testing.T) {
	t.Parallel()
	p, _ := serveScript(t, bookshop, "notes: {columns: {visits: {page: The landing URL}}}")
	for args, want := range map[string]string{
		`{"tables":["books"]}`:                                          "public.books",
		`{"tables":["books"],"schema":"HR"}`:                            "hr.books",
		`{"tables":["Teams","\"hr\".\"books\"","teams","visits_old"]}`:  "hr.teams hr.books public.visits_old",
		`{"schema":"hr"}`:                                               "hr.books hr.teams",
		`{"tables":[],"limit":1.0}`:                                     "public.books",
		`{"text":"Which book titles did each customer get?","limit":4}`: "public.books public.customers public.orders public.lines",
		`{"text":"refunds","limit":1}`:                                  "public.orders",
		`{"text":"checkouts","limit":1}`:                                "public.orders",
		`{"text":"landing"}`:                                            "public.visits",
		`{"text":"books","schema":"hr"}`:                                "hr.books hr.teams",
		`{"text":"landing","tables":["returns"]}`:                       "public.returns public.visits",
		`{"text":"zebras"}`:                                             "",
	} {
		t.Run(args, func(t *testing.T) { describeSchema(t, p, writer(), args).is(t, strings.Fields(want)...) })
	}
	for args, want := range map[string]string{
		`{"schema":"hr","limit":1}`: `"left_out":{"tables":1,"names":["hr.teams"]},"truncated":true,"note":"Raise limit`,
		`{"tables":["ordres"]}`:     `"not_found":[{"name":"ordres","nearest":["public.orders"]}]`,
		`{"schema":"sales"}`:        `These have: public, hr.`,
		`{"text":"the?"}`:           `leave out text`,
		`{"limit":0}`:               `limit must be 1 or more`,
		`{"limit":1e40}`:            `"truncated":false`,
		`{"text":"a\u0000"}`:        `NUL`,
	} {
		has(t, call(t, p, writer(), "describe_schema", args).body, want)
	}
}

func TestDeniedTablesLeaveNoTrace(t *testing.T) {
	t.Parallel()
	const common = bookshop + `; CREATE ROLE <db>; GRANT USAGE ON SCHEMA hr TO <db>; GRANT SELECT ON ALL TABLES IN SCHEMA public, hr TO <db>;
		CREATE TABLE gifts (id int, book_card_id int); GRANT SELECT (id, book_card_id) ON gifts TO <db>`
	const hidden = `; CREATE TABLE book_cards (id int PRIMARY KEY, customer_id int REFERENCES customers, team_id int, title text);
		CREATE TABLE hr.book_cards (id int PRIMARY KEY);
		CREATE VIEW card_titles AS SELECT title FROM book_cards; COMMENT ON TABLE book_cards IS 'Gifts for customers';
		GRANT SELECT ON book_cards, hr.book_cards, card_titles TO <db>;
		ALTER TABLE gifts ADD FOREIGN KEY (book_card_id) REFERENCES book_cards, ADD customer_id int UNIQUE REFERENCES customers;
		ALTER TABLE hr.teams ADD FOREIGN KEY (id) REFERENCES hr.book_cards;
		CREATE TABLE customer_gifts (id int); CREATE SCHEMA closed; CREATE TABLE closed.gifts (id int); GRANT SELECT ON closed.gifts TO <db>`
	const rules = "role: <db>\ntable_access: {tables: {book_cards: deny}}\nnotes: {tables: {book_cards: Zebras}}\n" +
		"profiles: [{name: other, notes: {database: Zebras, tables: {gifts: Zebras}}}]"
	without, _ := serveScript(t, common, rules)
	with, _ := serveScript(t, common+hidden, rules)
	for _, args := range []string{
		`{}`, `{"limit":2}`, `{"schema":"closed"}`, `{"text":"zebras"}`, `{"text":"gifts of each customer"}`, `{"text":"book cards by title and team","limit":2}`,
		`{"tables":["book_cards","public.book_card","card_titles","customer_gifts","gifts"]}`,
	} {
		if a, b := describeSchema(t, without, writer(), args).body, describeSchema(t, with, writer(), args).body; a != b {
			t.Errorf("%s:\n%s\n%s", args, a, b)
		}
	}
	for _, sql := range []string{"TABLE book_cards", "TABLE book_card", "TABLE customer_gift", "SELECT customer_i FROM gifts"} {
		if a, b := query(t, without, writer(), sql).body, query(t, with, writer(), sql).body; a != b {
			t.Errorf("%s:\n%s\n%s", sql, a, b)
		}
	}
	describeSchema(t, with, writer(), `{"text":"zebras"}`).is(t)
	has(t, describeSchema(t, with, holder(readGroupOf("other")), `{"text":"zebras"}`).body, `"profile":"other","database_note":"Zebras"`, `"name":"gifts"`)
}

func TestRowCountsKeepHiddenRows(t *testing.T) {
	t.Parallel()
	const script = bookshop + `; CREATE ROLE <db>; GRANT SELECT ON ALL TABLES IN SCHEMA public TO <db>; ALTER TABLE customers ENABLE ROW LEVEL SECURITY`
	for rules, want := range map[string]string{
		`row_filters: {customers: "store < 2"}`:                                                                   `"row_filter":"store < 2"`,
		`row_filters: {customers: "store IN (SELECT id FROM hr.teams)"}`:                                          `"row_filter":"store IN (SELECT id FROM hr.teams)"`,
		`{row_filters: {customers: "store IN (SELECT id FROM hr.teams)"}, table_access: {tables: {teams: deny}}}`: `"row_filter":"only some rows show"`,
		`{row_filters: {customers: "store = 1"}, table_access: {tables: {customers: deny, mailing: read}}}`:       `"row_filter":"only some rows show"`,
		`tenant_scope: {overrides: {customers: store}}`:                                                           `"must_filter_by_tenant":"store"`,
		`role: <db>`: `"name":"customers"`,
	} {
		t.Run(rules, func(t *testing.T) {
			p, _ := serveScript(t, script, rules)
			got := describeSchema(t, p, writer(), `{"tables":["customers","mailing"]}`).body
			has(t, got, want)
			lacks(t, got, "approx_rows")
		})
	}
}

func TestDescribeSchemaFollowsChanges(t *testing.T) {
	t.Parallel()
	p, url := serveScript(t, bookshop+`; CREATE ROLE <db>; GRANT USAGE ON SCHEMA hr TO <db>; GRANT SELECT ON ALL TABLES IN SCHEMA public, hr TO <db>`,
		"{role: <db>, table_access: {tables: {returns: deny}}}")
	describeSchema(t, p, writer(), `{}`)
	for _, c := range []struct{ change, gained, lost string }{
		{"CREATE TABLE late (a int, b int); GRANT SELECT (a, b) ON late TO <db>", `"name":"late"`, ""},
		{"REVOKE SELECT (b) ON late FROM <db>", "", `"b integer"`},
		{"ALTER TABLE books RENAME title TO heading", "heading", ""},
		{"COMMENT ON COLUMN books.id IS 'ISBN'", "ISBN", ""},
		{"ALTER TYPE state ADD VALUE 'lost'", "'lost'", ""},
		{"CREATE UNIQUE INDEX ON hr.teams (name)", "name text unique", ""},
		{"ALTER TABLE late ADD FOREIGN KEY (a) REFERENCES books", "a integer references books(id)", ""},
		{"CREATE OR REPLACE VIEW mailing AS SELECT id, email FROM customers, returns", "", "mailing"},
		{"REVOKE SELECT ON titles FROM <db>", "", "titles"},
		{"REVOKE USAGE ON SCHEMA hr FROM <db>", "", "teams"},
		{"DROP TABLE late", "", "late"},
	} {
		before := describeSchema(t, p, writer(), `{}`).body
		execute(t, url, strings.ReplaceAll(c.change, "<db>", databaseName(url)))
		after := describeSchema(t, p, writer(), `{}`).body
		if c.gained != "" {
			before, after = after, before
		}
		has(t, before, c.gained+c.lost)
		lacks(t, after, c.gained+c.lost)
	}

	overview := func() any {
		o, err := p.current.Load().databases[0].catalog.Overview(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		return o
	}
	kept := overview()
	execute(t, url, "TRUNCATE hr.teams; REFRESH MATERIALIZED VIEW titles; CREATE TEMP TABLE scratch (id int PRIMARY KEY); ANALYZE")
	if overview() != kept {
		t.Error("the catalog was read again, though the schema is the same")
	}
}

// A running gateway reads only what has changed, and must come to the answer of one that reads it all.
func TestChangesReachOtherTables(t *testing.T) {
	t.Parallel()
	const rules = "{table_access: {tables: {returns: deny, hidden: deny}}, column_masks: {customers: {email: full-redact, mail: consistent-hash}}}"
	p, url := serveScript(t, bookshop, rules)
	st, file := newStore(t), policyFile(t, rules)
	for _, change := range []string{
		"SELECT",
		"CREATE TABLE gifts (id int PRIMARY KEY, book_id int REFERENCES books, wrapped books); CREATE TABLE hr.notes (gift_id int REFERENCES gifts)",
		"CREATE VIEW reasons AS SELECT why FROM returns; CREATE VIEW shouted AS SELECT upper(email) FROM mailing",
		"CREATE SEQUENCE ticket; CREATE VIEW tickets AS SELECT last_value FROM ticket",
		"CREATE FUNCTION one() RETURNS int LANGUAGE sql AS 'SELECT 1'; CREATE VIEW ones AS SELECT one()",
		"CREATE TABLE visits_2031 PARTITION OF visits FOR VALUES FROM ('2031-01-01') TO ('2032-01-01')",
		"CREATE TABLE old_returns (LIKE returns)", "ALTER TABLE old_returns INHERIT returns", "ALTER TABLE old_returns NO INHERIT returns",
		"ALTER TABLE books RENAME id TO isbn", "ALTER TABLE customers RENAME email TO mail", "ALTER TABLE books RENAME TO hidden",
		"ALTER TABLE hidden RENAME TO books", "ALTER TABLE gifts SET SCHEMA hr", "ALTER SCHEMA hr RENAME TO people",
		"ALTER TYPE state RENAME TO stage", "ALTER TYPE stage RENAME VALUE 'open' TO 'new'",
		"CREATE SCHEMA spare", "ALTER TYPE stage RENAME TO step; CREATE SCHEMA another", "ALTER TYPE step SET SCHEMA spare; DROP SCHEMA another",
		"ALTER SCHEMA spare RENAME TO kinds",
		"CREATE TYPE address AS (street text); CREATE EXTENSION citext; CREATE TABLE shops (at address, others address[], name citext)",
		"ALTER TYPE address RENAME TO place", "ALTER TYPE place RENAME TO site; CREATE SCHEMA extensions",
		"ALTER TYPE site SET SCHEMA kinds", "ALTER EXTENSION citext SET SCHEMA extensions",
		"COMMENT ON TABLE orders IS NULL", "ALTER TABLE lines DROP CONSTRAINT lines_item_fkey",
		"ALTER TABLE books DROP title CASCADE", "DROP TABLE people.gifts CASCADE; CREATE TABLE people.gifts (title text)",
	} {
		execute(t, url, change)
		fresh := start(t, st, Config{URL: url, PolicyFile: file})
		for _, args := range []string{`{}`, `{"text":"new gifts, returns and book titles at checkout"}`} {
			if got, want := describeSchema(t, p, writer(), args).body, describeSchema(t, fresh, writer(), args).body; got != want {
				t.Fatalf("%s after %s:\n%s\n%s", args, change, got, want)
			}
		}
		fresh.Close()
	}
}

func preparedViews(p *Provider) (indexed int) {
	p.preparing.Wait()
	for _, latest := range p.current.Load().schemas.byDatabase.Range {
		if latest.(*latestView).index.Load() != nil {
			indexed++
		}
	}
	return indexed
}

func TestDescribeSchemaOnALargeCatalog(t *testing.T) {
	t.Parallel()
	p, url := serveScript(t, `CREATE ROLE <db>; CREATE TABLE cards (id int, pin int); GRANT SELECT (id, pin) ON cards TO <db>;
		ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO <db>`, "{role: <db>, table_access: {tables: {quokka_secrets: deny}}}")
	if small := start(t, newStore(t), Config{URL: url, ApplyFile: true}); preparedViews(small) != 0 {
		t.Error("a small catalog was read ahead")
	}
	for batch := range 10 {
		execute(t, url, fmt.Sprintf(`DO $$ BEGIN FOR i IN 1..200 LOOP EXECUTE format('CREATE TABLE t%d_%%s (id int)', i); END LOOP; END $$`, batch))
	}
	all := describeSchema(t, p, writer(), `{}`)
	if len(all.body) > 100_000 || !all.Truncated || len(all.Tables)+all.LeftOut.Tables != 2001 {
		t.Errorf("%d bytes, %d tables and %d left out", len(all.body), len(all.Tables), all.LeftOut.Tables)
	}
	cache := p.current.Load().databases[0].catalog
	cache.Invalidate()

	elsewhere := storetest.Database(t)
	execute(t, elsewhere, "ALTER DATABASE "+databaseName(elsewhere)+" SET work_mem = '5MB'")
	execute(t, url, "REVOKE SELECT (pin) ON cards FROM "+databaseName(url))
	describeSchema(t, p, writer(), `{"text":"pin"}`).is(t)
	before := describeSchema(t, p, writer(), `{"text":"quokka"}`).body
	execute(t, url, "CREATE TABLE quokka_secrets (id int)")
	has(t, describeSchema(t, p, writer(), `{"text":"quokka"}`).body, before)
	execute(t, url, "CREATE TABLE zebra_sightings (id int, quokka_count int)")
	describeSchema(t, p, writer(), `{"text":"quokka count"}`).is(t, "public.zebra_sightings")
	execute(t, url, "REVOKE SELECT ON zebra_sightings FROM "+databaseName(url))
	has(t, describeSchema(t, p, writer(), `{"text":"quokka"}`).body, before)
	execute(t, url, "CREATE VIEW wombats AS SELECT abs(id) FROM (SELECT id FROM t1_1 JOIN t1_2 USING (id)) joined")
	describeSchema(t, p, writer(), `{"text":"wombats"}`).is(t, "public.wombats")
	if cache.Cached() != nil {
		t.Error("the whole catalog was read again for a change to one table")
	}

	t.Run("only a server reads it ahead", func(t *testing.T) {
		command, server := start(t, newStore(t), Config{URL: url}), start(t, newStore(t), Config{URL: url, ApplyFile: true})
		if preparedViews(command) != 0 || preparedViews(server) != 1 {
			t.Error("the start prepared the wrong views")
		}
		post(t, server.PolicyHandler(), "table_access: {default: read}\nprofiles: [{name: other}]", http.StatusOK)
		if got := preparedViews(server); got != 2 {
			t.Errorf("a policy with a profile has %d views", got)
		}
	})
	t.Run("Close ends that", func(t *testing.T) {
		server := start(t, newStore(t), Config{URL: url, ApplyFile: true})
		server.Close()
		if server.current.Load().databases[0].pool.IsOpen() {
			t.Error("the database is still in use")
		}
	})
	t.Run("the database may be missing", func(t *testing.T) {
		if preparedViews(start(t, newStore(t), Config{URL: strings.Replace(url, databaseName(url), "no_such_database", 1), ApplyFile: true})) != 0 {
			t.Error("it has a view")
		}
	})
}

func TestADeniedTableIsNotNamedAsAType(t *testing.T) {
	t.Parallel()
	p, _ := serveScript(t, `CREATE TABLE salaries (n int); CREATE TABLE teams (n int); CREATE TYPE pair AS (n int);
		CREATE TABLE holder (sal salaries, past salaries[], team teams, two pair)`, "table_access: {tables: {salaries: deny}}")
	has(t, describeSchema(t, p, writer(), `{}`).body, `["sal record","past record[]","team public.teams","two public.pair"]`)
	described := call(t, p, writer(), "describe_table", `{"table":"holder"}`).body
	has(t, described, `"type":"record"`, `"type":"record[]"`, `"type":"teams"`, `"type":"pair"`)
	lacks(t, described, "salaries")
}

func TestTheQuestionIsNotLogged(t *testing.T) {
	t.Parallel()
	p, _ := serveScript(t, bookshop, "")
	got := call(t, p, writer(), "describe_schema", `{"text":"orders of Ann Smith","schema":"public","tables":["books"],"limit":2}`)
	has(t, encode(t, got.step.Facts.Attempt), `{"text_given":true,"schema":"public","tables":["books"],"limit":2}`)
	lacks(t, fmt.Sprint(got.step.Facts), "Smith")
}

func TestDescribeSchemaAcrossDatabases(t *testing.T) {
	t.Parallel()
	shop, archive := execute(t, storetest.Database(t), bookshop), execute(t, storetest.Database(t), "CREATE TABLE letters (id int); CREATE TABLE books (id int)")
	p := start(t, newStore(t), Config{PolicyFile: policyFile(t, fmt.Sprintf(`databases:
  - {name: shop, url: %q}
  - {name: archive, url: %q, notes: {database: Read by lawyers}}
  - {name: gone, url: %q}`, shop, archive, strings.Replace(shop, databaseName(shop), "no_such_database", 1)))})
	has(t, describeSchema(t, p, writer(), `{"text":"letters"}`).body, `"tables":[{"database":"archive","schema":"public","name":"letters"`,
		`"archive":{"database_note":"Read by lawyers"}`, `"gone":{"error":"`)
	has(t, describeSchema(t, p, writer(), `{"tables":["books"]}`).body, `"database":"archive"`, `"database":"shop"`)
	has(t, describeSchema(t, p, writer(), `{"database":"archive"}`).body, `"database_note":"Read by lawyers","tables":[{"schema"`)
	has(t, call(t, p, writer(), "describe_schema", `{"database":"gone"}`).body, `"sqlstate"`)
	lacks(t, describeSchema(t, p, holder(readGroupOf("shop")), `{}`).body, "archive", "letters", "gone")
}

func TestInstructionsFollowRights(t *testing.T) {
	t.Parallel()
	p, _ := serveScript(t, "", "")
	catalog := p.current.Load().catalog
	reader, readOnly, compact := holder(groupRead), writer(), writer()
	readOnly.ReadOnly, compact.Compact = true, true
	for _, c := range []tool.Caller{reader, readOnly} {
		has(t, catalog.InstructionsFor(c), "start with describe_schema", "only read")
		lacks(t, catalog.InstructionsFor(c), "write")
	}
	has(t, catalog.InstructionsFor(writer()), "with query, or with write")
	has(t, catalog.InstructionsFor(compact), "rows are arrays", "query only reads", "with write")
	lacks(t, catalog.InstructionsFor(compact), "describe_table", "list_tables")
}
