package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/policy"
)

func TestNotes(t *testing.T) {
	orders := policy.Name{Schema: "public", Name: "orders"}
	catalog := policy.NewCatalog([]string{"public"}, []policy.Relation{
		{Schema: "public", Name: "orders", Kind: policy.KindPartitionedTable, Columns: []string{"state", "total"}},
		{Schema: "public", Name: "old", Kind: policy.KindTable, Columns: []string{"state", "total"}, Parents: []policy.Name{orders}},
		{Schema: "eu", Name: "orders", Kind: policy.KindTable, Columns: []string{"state"}},
	})
	base := parse(t, `
notes:
  database: Cents
  tables: {orders: Any, public.orders: Ours, Orders: Lost}
  columns: {orders: {state: Any, total: Sum, totl: Lost}, old: {state: Old}}
profiles: [{name: heir}, {name: own, notes: {tables: {old: Own}}}]`).Databases[0].Policy
	heir, own := base.Profiles()[0], base.Profiles()[1]
	for _, c := range []struct {
		policy      *policy.Policy
		table, want string
	}{
		{base, "public.orders", "Cents Ours map[state:Any total:Sum totl:Lost]"},
		{base, "eu.orders", "Cents Any map[state:Any total:Sum totl:Lost]"},
		{heir, "public.old", "Cents Ours map[state:Old total:Sum totl:Lost]"},
		{own, "public.old", " Own map[]"},
	} {
		schema, name, _ := strings.Cut(c.table, ".")
		table, columns := c.policy.Notes(catalog, policy.Name{Schema: schema, Name: name})
		if got := fmt.Sprint(c.policy.DatabaseNote(), " ", table, " ", columns); got != c.want {
			t.Errorf("%s: got %q, want %q", c.table, got, c.want)
		}
	}
	want := []string{"`notes` names `Orders`, which doesn't exist; correct or remove it", "`notes` names `orders.totl`, which doesn't exist; correct or remove it"}
	if got := base.Check(catalog); !slices.Equal(got, want) {
		t.Errorf("warnings: %q", got)
	}
	if v := base.Decide(catalog, policy.Request{SQL: "TABLE orders"}); len(v.Relies.Relations) > 0 {
		t.Error("notes made the policy strict")
	}
}

func TestNotesCountAsAChange(t *testing.T) {
	a, b := parse(t, "notes: {database: a}"), parse(t, "notes: {database: b}")
	if a.Hash == b.Hash || slices.Equal(a.Databases[0].Policy.Summary(), b.Databases[0].Policy.Summary()) {
		t.Error("a change of wording goes unseen")
	}
	if parse(t, "notes: {tables: {}, columns: {orders: {}}}").Hash != policy.Default().Hash {
		t.Error("an empty section changes the hash")
	}
	if kept := a.Kept([]byte("table_access: {}")); !slices.Equal(kept, []string{"notes"}) {
		t.Errorf("a post keeps %v", kept)
	}
}

func TestFaultyNotes(t *testing.T) {
	for text, want := range map[string]string{
		"\nnotes: In cents":                                  "line 2: `notes` must say what each note is about",
		"notes:\n  orders: One for each checkout":            "line 2: unknown key `orders`; the keys here are database, tables and columns",
		"notes:\n  database: 3":                              "line 2: the note on `database` must be a text",
		"notes:\n  tables:\n    orders: {state: a}":          "line 3: the note on `orders` must be a text",
		"notes:\n  tables:\n    a.b.c: d":                    "line 3: `a.b.c` must be `table` or `schema.table`",
		"notes:\n  columns:\n    orders.state: a":            "line 3: `orders.state` must be a table with a note for each column",
		"notes:\n  columns:\n    orders: {state: one, two}":  "line 3: the note on `two` must be a text",
		"notes:\n  columns:\n    orders:\n      '*': a note": "line 4: `*` must be a column's name",
	} {
		if _, err := policy.Parse([]byte(text), getenv); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
