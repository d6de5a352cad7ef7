package e2e

import (
	"testing"
	"time"
)

func TestABudgetOutlivesACrashUntilItIsReset(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		s.addShop().execute("INSERT INTO orders (note) VALUES ('first'), ('second'), ('third')")
		s.file("policy.yaml", shopPolicy+"budgets: {rows_per_day: 3}\n")
		token, srv := s.member("ada", "sql.write"), s.serve()
		a := srv.session(token)
		a.query("SELECT id FROM orders ORDER BY id LIMIT 2")
		a.query("UPDATE orders SET note = 'last' WHERE id = 3 RETURNING note")
		srv.kill()

		a = s.serve().session(s.token("ada", "sql.write"))
		wantWords(t, a.denied("budget", "SELECT 1").text("reason"), "3 rows", "T00:00:00Z")
		a.denied("budget", "SELECT note FROM orders FOR UPDATE")
		a.query("UPDATE orders SET note = 'changed' WHERE id = 3").want("rowCount", 1)
		content(a.call("list_tables", object{}), false)
		failed := content(a.call("query", object{"sql": "DELETE FROM orders WHERE id = 1 AND note::int = 0", "intent": "a test"}), true)
		wantWords(t, failed.String(), "22P02", "budget is spent")
		wantNoWords(t, failed.String(), "first", "logged")

		parse(t, s.run("budget", "list", "--json")).want("0.user", "ada").want("0.rows", 3).want("0.rows_per_day", 3).want("0.spent", true)
		wantWords(t, s.run("budget", "list", "Ada"), "DATABASE", "3 of 3", "spent")
		s.wantExit(1, `no user "bob"`, "budget", "list", "bob")
		s.wantExit(1, `no user "bob"`, "budget", "reset", "bob")
		s.run("user", "add", "bob")
		s.wantExit(1, "no such use", "budget", "reset", "bob")
		s.wantExit(1, `no database "shpo"`, "budget", "reset", "ada", "shpo")
		s.run("budget", "reset", "ADA")
		a.query("SELECT 1")
	})
}

func TestBudgetsAndSecretsInTheBrowser(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addShop().execute("INSERT INTO orders (note) VALUES ('first'), ('second')")
	s.file("policy.yaml", shopPolicy+"budgets: {rows_per_day: 2, bytes_per_day: 50000}\nlabels: {secret_tables: [orders]}\n")
	s.person("ada", "platform.admin")
	token, srv := s.token("ada", "sql.write"), s.serve()
	a := srv.session(token)
	a.query("TABLE orders")
	held := a.held("query", object{"sql": "DELETE FROM orders WHERE id = 1", "intent": "a test"})
	wantWords(t, s.run("token", "list"), "secret table public.orders")

	b := newBrowser(t).open(held.text("review_url")).signIn("ada").sees("had read the secret table public.orders").fits("plan-secret")
	b.open(srv.url+"/manage/budgets").sees("spent", "Rows: 2 of 2", "of 50,000").fits("budgets").press("Reset").sees("Rows: 0 of 2")
	a.query("SELECT 1")
}

// spentBudget has today's use, and tomorrow's in case midnight passes.
func (w *formWorld) spentBudget() {
	today := w.store.Now().Truncate(24 * time.Hour)
	for _, day := range []time.Time{today, today.AddDate(0, 0, 1)} {
		w.site.tamper(`INSERT INTO budget_use VALUES ($1, 'ada', 'shop', 10, 100, 10, 0) ON CONFLICT DO NOTHING`, day.UnixMilli())
	}
}
