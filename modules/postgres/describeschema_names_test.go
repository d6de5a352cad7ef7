package postgres

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// oddTables has random names, of the parts that could be taken for syntax.
func oddTables() (tables []policy.Name, script string) {
	parts := []string{"a", "A", "b", ".", `"`, " ", ":", "shop: ", "é", "select", "'", "public"}
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // the names must be the same on each run
	name := func() (name string) {
		for range 1 + random.IntN(4) {
			name += parts[random.IntN(len(parts))]
		}
		return name
	}
	longest := strings.Repeat(`"`, 63)
	tables = []policy.Name{{Schema: longest, Name: longest}, {Schema: "a.b", Name: "c"}, {Schema: "a", Name: "b.c"}, {Schema: "public", Name: "film"}}
	for range 20 {
		schema := name()
		for range 4 {
			if table := (policy.Name{Schema: schema, Name: name()}); !slices.Contains(tables, table) {
				tables = append(tables, table)
			}
		}
	}
	for _, table := range tables {
		script += fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS %s; CREATE TABLE %s ();", sqlquote.Identifier(table.Schema), sqlquote.Identifier(table.Schema, table.Name))
	}
	return tables, script
}

func TestEveryNameThatIsGivenIsAccepted(t *testing.T) {
	t.Parallel()
	tables, script := oddTables()
	url := execute(t, storetest.Database(t), script)
	p := start(t, newStore(t), Config{PolicyFile: policyFile(t, fmt.Sprintf("databases: [{name: shop, url: %q}, {name: archive, url: %[1]q}]", url))})
	for _, database := range []string{"", "archive"} {
		ask := func(args map[string]any) schemaAnswer {
			if database != "" {
				args["database"] = database
			}
			return describeSchema(t, p, writer(), encode(t, args))
		}
		all := ask(map[string]any{})
		means := func(args map[string]any, i int) (found int) {
			t.Helper()
			got := ask(args)
			if !strings.Contains(encode(t, got.Tables), encode(t, all.Tables[i])) {
				t.Errorf("%q doesn't give %q: %s", args, all.Tables[i], got.body)
			}
			return len(got.Tables)
		}
		labels := ask(map[string]any{"limit": 1}).LeftOut.Names
		if len(labels) < len(tables)-1 {
			t.Fatalf("%d names for %d tables", len(labels), len(tables))
		}
		for i, label := range labels {
			table := all.Tables[i+1]
			if found := means(map[string]any{"tables": []string{label}}, i+1); found != 1 {
				t.Errorf("%s means %d tables", label, found)
			}
			means(map[string]any{"tables": []string{sqlquote.Identifier(table.Schema, table.Name)}}, i+1)
			means(map[string]any{"tables": []string{table.Schema + "." + table.Name}}, i+1)
			means(map[string]any{"tables": []string{table.Name}, "schema": table.Schema}, i+1)
		}

		_, schemas, _ := strings.Cut(ask(map[string]any{"schema": "nowhere"}).Note, "These have: ")
		for _, schema := range strings.Split(strings.TrimSuffix(schemas, "."), ", ") {
			if len(ask(map[string]any{"schema": schema}).Tables) == 0 {
				t.Errorf("the schema %s has no table", schema)
			}
		}
		nearest := ask(map[string]any{"tables": []string{"archive: flim"}}).NotFound[0].Nearest
		if got := ask(map[string]any{"tables": nearest}); len(got.Tables) != len(nearest) || got.Tables[0].Name != "film" {
			t.Errorf("%q gives %s", nearest, got.body)
		}
	}
}
