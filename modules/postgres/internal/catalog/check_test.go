package catalog

import (
	"context"
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func execute(t testing.TB, url, sql string) string {
	t.Helper()
	c, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = c.Close(context.Background()) }()
	if _, err := c.Exec(t.Context(), sql); err != nil {
		t.Fatal(err)
	}
	return url
}

// A fixture is a database under a strict policy.
type fixture struct {
	url    string
	policy *policy.Policy
	pool   *pgexec.LazyPool
}

func newFixture(t testing.TB, setUp string) fixture {
	t.Helper()
	file, err := policy.Parse([]byte("table_access: {default: read_write, tables: {vault.cards: deny}}\nsearch_path: [public, more]"), nil)
	if err != nil {
		t.Fatal(err)
	}
	url := execute(t, storetest.Database(t), setUp)
	f := fixture{url, file.Databases[0].Policy, pgexec.NewLazyPool(url)}
	t.Cleanup(f.pool.Retire)
	return f
}

func (f fixture) load(t testing.TB) *Snapshot {
	t.Helper()
	s, err := Load(f.pool, SourceOf(f.url, f.policy), true)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

const shop = `DROP SCHEMA IF EXISTS public, vault, more CASCADE; CREATE SCHEMA public; CREATE SCHEMA vault; CREATE SCHEMA more;
	CREATE TABLE vault.cards (n int, v text); CREATE TABLE plain (n int, v text); CREATE TABLE copies (v text);
	CREATE VIEW inner_view AS SELECT v FROM plain; CREATE VIEW outer_view AS TABLE inner_view;
	CREATE TABLE parts (n int, v text) PARTITION BY LIST (n); CREATE TABLE parts_1 PARTITION OF parts FOR VALUES IN (1);
	CREATE DOMAIN code AS text`

// Each part of a check fails on a change of its own kind, and on no other.
func TestEachPartOfACheck(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shop)
	public := func(name string) []policy.Name { return []policy.Name{{Schema: "public", Name: name}} }
	const awkward = `a"\b,{c} %s`
	for change, d := range map[string]policy.Dependencies{
		"ALTER TABLE plain RENAME TO other":                                     {Relations: public("plain")},
		"ALTER SCHEMA public RENAME TO other; CREATE SCHEMA public":             {Relatives: public("plain")},
		"ALTER TABLE plain INHERIT vault.cards":                                 {Relatives: public("plain")},
		"ALTER TABLE parts DETACH PARTITION parts_1":                            {Relations: public("parts")},
		"ALTER TABLE plain RENAME n TO m; ALTER TABLE plain RENAME m TO n":      {Relations: public("plain")},
		"CREATE OR REPLACE VIEW inner_view AS SELECT v FROM copies":             {Relations: public("inner_view")},
		"CREATE TABLE more." + sqlquote.Identifier(awkward) + " ()":             {Missing: []string{"plain", awkward}},
		"CREATE FUNCTION more.f() RETURNS int LANGUAGE sql AS 'SELECT 1'":       {Functions: []string{"f"}},
		"CREATE DOMAIN more.code AS int":                                        {Types: []string{"code"}},
		"ALTER DOMAIN code ADD CHECK (VALUE <> '')":                             {Types: []string{"another"}},
		"CREATE OPERATOR ## (leftarg = int, rightarg = int, function = int4pl)": {Operators: true},
		"CREATE CAST (plain AS int) WITH INOUT":                                 {Operators: true},
		"DROP SCHEMA more":                                                      {Relations: public("plain")},
	} {
		execute(t, f.url, "DROP SCHEMA IF EXISTS other CASCADE; "+shop)
		s := f.load(t)
		expect := func(want error) {
			t.Helper()
			for _, writes := range []bool{false, true} {
				session := pgexec.Session{Settings: pgexec.Settings{SearchPath: s.Server.SearchPath}, Check: s.Check(d, writes)}
				if err := f.pool.Use(func(pool *pgexec.Pool) error { return pool.Check(t.Context(), session) }); !errors.Is(err, want) {
					t.Errorf("%s, writes %t: got %v, want %v", change, writes, err, want)
				}
			}
		}
		execute(t, f.url, "ANALYZE plain; CREATE TABLE unrelated (); CREATE FUNCTION g() RETURNS int LANGUAGE sql AS 'SELECT 1'")
		expect(nil)
		execute(t, f.url, change)
		expect(pgexec.ErrStale)
	}
}

func TestAReadThatDependsOnNothingHasNoCheck(t *testing.T) {
	s := &Snapshot{Server: Server{Path: []string{"public", "more"}}}
	if got := s.Check(policy.Dependencies{}, false).Condition; got != "" {
		t.Errorf("the check is %s", got)
	}
}

// A server's default may have a write keep one snapshot, which hides what is committed later.
func TestAWriteSeesChangesPastItsSnapshot(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shop)
	for source, change := range map[string]string{
		"outer_view": "CREATE OR REPLACE VIEW inner_view AS SELECT v FROM vault.cards",
		"parts":      "ALTER TABLE parts ATTACH PARTITION vault.cards FOR VALUES IN (2)",
	} {
		s := f.load(t)
		v := f.policy.Decide(s.Catalog, policy.Request{SQL: "INSERT INTO copies SELECT v FROM " + source, MayWrite: true})
		session := pgexec.Session{Settings: pgexec.Settings{SearchPath: s.Server.SearchPath}, Check: s.Check(v.Relies, true)}
		write := func(meanwhile string) error {
			return f.pool.Use(func(pool *pgexec.Pool) error {
				return pool.Write(t.Context(), session, func(tx *pgexec.Tx) error {
					tx.Queue(pgexec.Query{SQL: "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"})
					if _, err := tx.Rows(pgexec.Query{SQL: "SELECT 1"}); err != nil {
						return err
					}
					execute(t, f.url, meanwhile)
					_, err := tx.Run(pgexec.Statement{SQL: v.SQL}, session.Check)
					return err
				})
			})
		}
		if err := write("BEGIN; " + change + "; ROLLBACK"); err != nil {
			t.Errorf("%s, rolled back: %v", change, err)
		}
		if err := write(change); !errors.Is(err, pgexec.ErrStale) {
			t.Errorf("%s: %v", change, err)
		}
	}
}

func BenchmarkLoadTenThousandTables(b *testing.B) {
	f := newFixture(b, `DO $$BEGIN FOR i IN 1..10000 LOOP
		EXECUTE format('CREATE TABLE t%s (id int PRIMARY KEY, a int, b varchar(20), c date, d bool, e int8)', i);
		IF i % 20 = 0 THEN EXECUTE format('CREATE VIEW v%s AS SELECT id, lower(b) FROM t%1$s', i); COMMIT; END IF;
	END LOOP; END$$`)
	for b.Loop() {
		f.load(b)
	}
}
