package postgres

import (
	neturl "net/url"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestWrongNamesGetTheNearest(t *testing.T) {
	t.Parallel()
	const script = bookshop + `; CREATE ROLE <db>; GRANT SELECT (id, state) ON orders TO <db>; GRANT SELECT ON books TO <db>;
		CREATE FUNCTION peek() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT wh FROM returns)::int; END'`
	type wrong struct{ sql, want, never string }
	for rules, cases := range map[string][]wrong{
		"table_access: {tables: {returns: deny}}\nfunctions: {allow: [peek]}": {
			{"TABLE custmers", `"hint":"The nearest tables that you may read: ` + "`public.customers`.", ""},
			{"TABLE teams", "`hr.teams`", ""},
			{"SELECT FROM orders, book", "`public.books`, `hr.books`", ""},
			{"TABLE retruns", `"42P01"`, "returns"},
			{"DELETE FROM custmers WHERE id = 1", `"hint":"The nearest tables that you may read: ` + "`public.customers`.", ""},
			{"TABLE returns", `"table_access"`, "hint"},
			{"DELETE FROM customers WHERE id = 1", `"table_access"`, "nearest"},
			{"SELECT full_name FROM customers", "Full Name", ""},
			{"SELECT c.customer_email FROM customers c", "`customers.email`", ""},
			{"SELECT totl FROM (SELECT 1 AS total) s", "s.total", ""},
			{"SELECT zebra FROM books", "The columns that you may read: `books.id`, `books.title`, `books.\\\"order\\\"`.", ""},
			{"SELECT zebra", "describe_schema shows", ""},
			{"SELECT peek()", `"42703"`, "why"},
		},
		"table_access: {default: deny, tables: {orders: read_write}}": {
			{"TABLE ordres", "The nearest tables that you may read: `public.orders`.", ""},
			{"TABLE custmers", `"table_access"`, "customers"},
			{"UPDATE orders SET totl = 1 WHERE id = 1", "`orders.total`", ""},
		},
		"role: <db>": {
			{"SELECT totl FROM orders", `"42703"`, "total"},
			{"SELECT stat FROM orders", "`orders.state`", ""},
			{"TABLE custmers", `"42P01"`, "customers"},
		},
		"unreviewed_columns: withhold":                    {{"SELECT emai FROM customers", `"42703"`, "email"}},
		"tenant_scope: {column: store}":                   {{"TABLE custmers", "`public.customers`", ""}},
		"column_masks: {customers: {email: full-redact}}": {{"SELECT emial FROM customers", "customers.email", ""}},
		"{table_access: {tables: {customers: deny, mailing: read}}, row_filters: {customers: store = 1}}": {
			{"SELECT stor FROM mailing", `"42703"`, "store"},
		},
	} {
		t.Run(rules, func(t *testing.T) {
			t.Parallel()
			p, _ := serveScript(t, script, rules)
			for _, c := range cases {
				got := query(t, p, writer(), c.sql).body
				if has(t, got, c.want); c.never != "" {
					lacks(t, got, c.never)
				}
			}
		})
	}
}

func TestWrongNamesInAWrite(t *testing.T) {
	t.Parallel()
	// The hint must not wait for the connection of its own write.
	url, err := neturl.Parse(execute(t, storetest.Database(t), bookshop))
	if err != nil {
		t.Fatal(err)
	}
	url.RawQuery = strings.TrimPrefix(url.RawQuery+"&pool_max_conns=1", "&")
	p := start(t, newStore(t), Config{URL: url.String(), PolicyFile: policyFile(t, "table_access: {default: read_write}")})
	describeSchema(t, p, writer(), `{"tables":["books"]}`).is(t, "public.books")
	for sql, want := range map[string]string{"INSERT INTO boks VALUES (2)": "`public.books`", "INSERT INTO books (id, titel) VALUES (2, 'a')": "`books.title`"} {
		args := `{"intent":"test","statements":[{"sql":"INSERT INTO books VALUES (1)"},{"sql":"` + sql + `"}]}`
		has(t, call(t, p, writer(), "write", args).body, want, `"statement":2`)
	}
}
