package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestBadInputIsRefusedAndTheProcessLives(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		srv, db, token := serveShop(s)
		a := srv.session(token)
		a.query(addOrder)

		for _, malformed := range []string{"{not json", ping[:20], ping + "}", strings.Repeat("[", 500_000)} {
			a.post(malformed).is(400).json().want("error.code", -32700)
		}
		a.post(`"text"`).is(400).json().has("error.message")
		a.post(ping + strings.Repeat(" ", 1<<20-len(ping))).is(200)
		a.post(ping + strings.Repeat(" ", 1<<20-len(ping)+1)).is(413)

		wantWords(t, a.denied("parse_error", "DELETE FROM orders WHERE id > 0\x00 AND false").text("reason"), "NUL")
		for _, invalid := range []string{"\xff", `\ud800`} {
			r := a.post(strings.Replace(queryRequest(1, "INSERT INTO orders (note) VALUES ('here')"), "here", invalid, 1))
			if answer := r.json(); r.status >= 500 || answer.text("error") == "" && answer.text("result.isError") != "true" {
				t.Errorf("%q in SQL gives %d %s", invalid, r.status, answer)
			}
		}
		for _, deep := range []string{
			"SELECT 1" + strings.Repeat("+1", 200_000),
			"SELECT " + strings.Repeat("(SELECT ", 20_000) + "1" + strings.Repeat(")", 20_000),
			"SELECT 1" + strings.Repeat("::int", 100_000),
			"SELECT 1" + strings.Repeat(" UNION SELECT 1", 60_000),
		} {
			a.denied("parse_error", deep)
		}
		for _, arguments := range []object{
			{"sql": addOrder}, {"sql": addOrder, "intent": " \x01"}, {"sql": addOrder, "intent": strings.Repeat("x", 501)},
			{"SQL": addOrder, "intent": "a test"}, {"sql": 1, "intent": "a test"}, nil,
		} {
			content(a.call("query", arguments), true).has("error")
		}
		db.wantRows("orders", 1)

		rows := make([]string, 5000)
		for i := range rows {
			rows[i] = fmt.Sprintf("(%d, 'Order %[1]d')", 100+i)
		}
		a.query("INSERT INTO orders VALUES "+strings.Join(rows, ", ")).want("rowCount", 5000)
		s.run("audit", "verify")
	})
}

func TestResultsArriveExactly(t *testing.T) {
	t.Parallel()
	srv, _, token := serveShop(newSite(t))
	a := srv.session(token)
	for expression, want := range map[string]string{
		"date '2026-01-01'":                 `"2026-01-01"`,
		"timestamp '2026-01-01 12:00'":      `"2026-01-01T12:00:00"`,
		"timestamptz '2026-01-01 12:00+02'": `"2026-01-01T10:00:00+00:00"`,
		"float8 'NaN'":                      `"NaN"`,
		`bytea '\xdead'`:                    `"\\xdead"`,
		"ARRAY[[1, 2], [3, NULL]]":          `[[1,2],[3,null]]`,
		`json '{"n": 9007199254740993}'`:    `{"n":9007199254740993}`,
		"1.50":                              `"1.50"`,
		"9007199254740991":                  `9007199254740991`,
		"9007199254740993":                  `"9007199254740993"`,
		`E'<é\n"\\>'`:                       `"<é\n\"\\>"`,
	} {
		a.query("SELECT "+expression+" AS v").want("rows.0", object{"v": parse(t, want).value})
	}
	a.query("SELECT 1 AS id, 2 AS id").want("rows", []object{{"id": 1, "id_2": 2}}).want("columns.1.name", "id_2").want("truncated", false)
	a.query("SELECT generate_series(1, 1000000) AS n").want("rowCount", 1000).want("truncated", true)
	content(a.call("query", object{"sql": "SELECT $1::bigint::text AS n", "params": []int64{9007199254740993}, "intent": "a test"}), false).
		want("rows.0.n", "9007199254740993")
	content(a.post(queryRequest(1, "SELECT absent FROM products")).json(), true).
		want("allowed", true).want("error.sqlstate", "42703").want("error.position", 8).has("error.message", "auditId")
}

func TestSeveralDatabases(t *testing.T) {
	t.Parallel()
	first, second := newShop(t, storetest.Database(t)), newShop(t, storetest.Database(t))
	s := newSite(t, "FIRST_URL="+first.url, "SECOND_URL="+second.url)
	srv := s.serve("--policy", s.file("policy.yaml", `
databases:
  - name: first
    url: ${FIRST_URL}
    table_access: {default: read}
  - name: second
    url: ${SECOND_URL}
    table_access: {default: read_write}
`))
	a := srv.session(s.member("writer", "sql.write"))
	wantList(t, a.tools(), "describe_schema describe_table list_databases list_tables plan__get query write")
	wantList(t, content(a.call("list_databases", nil), false).at("databases").each("name"), "first second")
	content(a.call("list_tables", nil), false).has("databases.first.tables.0", "databases.second.tables.0")
	content(a.call("query", object{"sql": addOrder, "intent": "a test"}), true)
	content(a.call("query", object{"sql": addOrder, "intent": "a test", "database": "first"}), true).want("policy_rule", "table_access")
	content(a.call("query", object{"sql": addOrder, "intent": "a test", "database": "second"}), false)
	first.wantRows("orders", 0)
	second.wantRows("orders", 1)

	narrow := srv.session(s.member("narrow", "sql.first.read"))
	wantNoWords(t, narrow.post(listTools).body+narrow.call("list_tables", nil).String()+narrow.call("list_databases", nil).String(), `"second"`)
	content(narrow.call("query", object{"sql": "TABLE orders", "intent": "a test", "database": "second"}), true)
}
