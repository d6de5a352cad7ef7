package e2e

import "testing"

func TestATrialAndItsRowsInTheBrowser(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.addShop()
	s.file("policy.yaml", "table_access: {default: read_write}\napprovals: {row_changes: true, trial_runs: false}\n")
	s.person("ada", "platform.admin")
	conn := db.connect()
	_, err := conn.Exec(t.Context(), "INSERT INTO products SELECT n, 'Product ' || n, 5 FROM generate_series(200, 260) n")
	must(t, err)
	a, b := s.serve().session(s.token("ada", "sql.write")), newBrowser(t)
	raise := object{"sql": "UPDATE products SET price = price + 1 WHERE id BETWEEN 200 AND 260", "intent": "Prices rise."}
	plan := a.propose("query", raise)

	b.open(plan.text("review_url")).signIn("ada").sees("trial run waits", "unchecked").fits("plan-untried").
		press("Run the trial").sees("61 updated", "Rows 1 to 50 of 61", "id = 200").fits("plan-tried")
	b.open(plan.text("review_url")+"?offset=50").sees("Rows 51 to 61 of 61", "id = 260")
	a.propose("query", raise).want("plan_id", plan.text("plan_id"))

	_, err = conn.Exec(t.Context(), "UPDATE products SET price = 4711 WHERE id = 249")
	must(t, err)
	b.press("Approve").sees("What differs", "249").fits("plan-conflict")
	db.wantRows("products WHERE id >= 200 AND price = 6", 0)

	b.open(a.propose("query", raise).text("review_url")).press("Run the trial").press("Approve").sees("Approved by ada")
	a.outcomeOf(plan).want("status", "cancelled")
	db.wantRows("products WHERE id >= 200 AND price IN (6, 4712)", 61)
}
