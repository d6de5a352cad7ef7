package policy_test

import (
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/policy"
)

func TestOnlyAReadByPrimaryKeyIsALookup(t *testing.T) {
	table := func(name string, kind policy.Kind, keyType string, key ...string) policy.Relation {
		return policy.Relation{Schema: "public", Name: name, Kind: kind, Columns: []string{"id", "n"}, Types: []string{keyType, "integer"}, PrimaryKey: key}
	}
	child := table("child", policy.KindTable, "bigint")
	child.Parents = []policy.Name{name("public.parent")}
	catalog := policy.NewCatalog([]string{"public"}, []policy.Relation{
		table("t", policy.KindTable, "bigint", "id"), table("denied", policy.KindTable, "bigint", "id"),
		table("pair", policy.KindTable, "bigint", "id", "n"), table("coded", policy.KindTable, "citext", "id"),
		table("parts", policy.KindPartitionedTable, "bigint", "id"), table("parent", policy.KindTable, "bigint", "id"), child,
	})
	p := parse(t, "table_access: {default: read_write, tables: {denied: deny}}").Databases[0].Policy
	lookUp := func(sql string) string {
		text, key := p.Decide(catalog, policy.Request{SQL: sql, MayWrite: true}).Lookup()
		return strings.Join(strings.Fields(text+" "+key), " ")
	}
	for _, c := range [][2]string{
		{"SELECT n FROM t WHERE id = 71", "SELECT n FROM t WHERE id = $1::pg_catalog.int4 LIMIT 1001 71"},
		{"SELECT n FROM t WHERE id = 82", "SELECT n FROM t WHERE id = $1::pg_catalog.int4 LIMIT 1001 82"},
		{"SELECT a.*, n AS m FROM t a WHERE (a.id=(3)) LIMIT 1", "SELECT a.*, n AS m FROM t a WHERE (a.id=( $1::pg_catalog.int4 )) LIMIT 1 3"},
		{"SELECT * FROM t WHERE id = $1", "SELECT * FROM t WHERE id = $1 LIMIT 1001"},
	} {
		if got := lookUp(c[0]); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
	for _, sql := range []string{
		"SELECT n FROM t WHERE n = 1", "SELECT n FROM t WHERE id > 1", "SELECT n FROM t WHERE id IN (1)", "SELECT n FROM t",
		"SELECT n FROM t WHERE id = -1", "SELECT n FROM t WHERE id = 3000000000", "SELECT n FROM t WHERE id = $2",
		"SELECT n FROM t WHERE id = 1 OR n = 2", "SELECT n FROM t WHERE id = 1 LIMIT $1", "SELECT n FROM t WHERE id = 1 FOR UPDATE",
		"SELECT abs(n) FROM t WHERE id = 1", "SELECT t.to_json FROM t WHERE id = 1", "SELECT n FROM t a (n, id) WHERE id = 1",
		"WITH t AS (SELECT n AS id FROM t) SELECT id FROM t WHERE id = 1", "EXPLAIN SELECT n FROM t WHERE id = 1",
		"DELETE FROM t WHERE id = 1", "SELECT n FROM denied WHERE id = 1", "SELECT n FROM pair WHERE id = 1",
		"SELECT n FROM coded WHERE id = 1", "SELECT n FROM parts WHERE id = 1", "SELECT n FROM parent WHERE id = 1",
	} {
		if got := lookUp(sql); got != "" {
			t.Errorf("%s is the lookup %s", sql, got)
		}
	}
}
