package e2e

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"time"
)

// lines gives the text of each line of the Audit page.
func (p page) lines() (texts []string) {
	for _, at := range elements(p.root, "time") {
		texts = append(texts, textOf(at.Parent))
	}
	return texts
}

func TestAuditFiltersPagesAndExports(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		srv, _, token := serveApprovals(s)
		a := srv.session(token)
		for range 51 {
			a.query("SELECT id FROM products")
		}
		a.call("query", object{"sql": "DROP TABLE orders", "intent": "=1+1"})
		plan := a.propose("query", object{"sql": "UPDATE products SET price = 1 WHERE id = 1", "intent": "Fix a price"})
		srv.restLogin("ada").approve(plan.text("plan_id")).is(200)

		v := srv.visitor()
		v.open("/audit").signIn("ada").isAt("/audit")
		today, earlier := time.Now().UTC().Format(time.DateOnly), time.Now().UTC().AddDate(0, 0, -2).Format(time.DateOnly)
		for query, want := range map[string]int{
			"": 50, "show=denied": 1, "show=held&person=bob&tool=query&table=public.products&to=" + today: 1, "show=approvals": 2,
			"person=ada": 1, "person=ada&show=approvals": 1, "person=ada&show=denied": 0, "person=bob&show=approvals": 2,
			"tool=%00%ff": 0, "to=" + earlier: 0, "show=denied&agent=" + s.tokenID("bob"): 1, "agent=none": 0,
		} {
			if got := v.open("/audit?" + query).is(200).lines(); len(got) != want {
				t.Errorf("%s: got %d lines, want %d: %.200q", query, len(got), want, got)
			}
		}
		first := v.open("/audit")
		wantWords(t, first.lines()[0], "UPDATE products", "Bookkeeper for bob", "approved decided by ada")
		links := elements(first.root, "a")
		older, _ := attribute(links[len(links)-1], "href")
		if got := v.open(older).lines(); len(got) != 3 {
			t.Errorf("the second page has %d lines, want 3", len(got))
		}
		wantWords(t, v.open("/audit?show=all").text(), "Plan approved by ada")
		wantWords(t, v.open("/audit?show=modules").text(), "Module install", "invoicing")
		bad := v.open("/audit?from=soon&person=bob").is(400)
		wantWords(t, bad.text(), "Write a day as")
		wantList(t, append(bad.offers("from"), bad.offers("person")...), "soon bob")
		v.open("/audit/export?show=none").is(400)
		v.open("/audit/rows/none").is(404)

		records, err := csv.NewReader(strings.NewReader(v.open("/audit/export").is(200).body)).ReadAll()
		must(t, err)
		cell := func(row int, name string) string { return records[row][slices.Index(records[0], name)] }
		if len(records) != 54 || cell(1, "decided_by") != "ada" || cell(1, "rows_affected") != "1" || cell(2, "intent") != "'=1+1" {
			t.Errorf("got %d records: %q", len(records), records[:3])
		}

		wantWords(t, first.form("Verify now").submit().text(), "The chain verifies")
		row := plan.text("auditId")
		bob := srv.visitor()
		wantNoWords(t, bob.open("/").signIn("bob").is(200).text(), "Audit", "denied")
		for _, path := range []string{"/audit", "/audit/export", "/audit/rows/" + row} {
			bob.open(path).is(404)
		}
		s.tamper(`UPDATE audit SET user_name = 'ada' WHERE id = $1`, row)
		wantWords(t, v.open("/audit").form("Verify now").submit().text(), "The chain is broken", row+" was edited")
		wantWords(t, v.open("/").text(), row+" was edited")
	})
}

func TestWhoAllowedItInTheBrowser(t *testing.T) {
	t.Parallel()
	srv, _, token := serveApprovals(newSite(t))
	a, b := srv.session(token), newBrowser(t)
	b.open(srv.url + "/audit").signIn("ada").sees("No calls yet").shot("audit-empty")
	const markup = `<b id=x>Trust me</b>`
	a.query("SELECT name, price FROM products ORDER BY price DESC LIMIT 5")
	a.call("query", object{"sql": "DROP TABLE orders", "intent": "Tidy up"})
	a.call("party__list", object{"intent": markup})
	a.call(markup, object{})
	plan := a.propose("query", object{"sql": "UPDATE products SET price = 12 WHERE id = 1", "intent": markup})

	b.press("Home").sees("Waiting for you", "Bookkeeper for bob").shot("home")
	wantList(t, b.texts(".totals strong"), "5 2")
	wantList(t, b.open(plan.text("review_url")).texts("code.quoted"), "public.products approvals.row_changes undo: {keep_days: N}")
	b.press("Approve").press("Audit").press("Today").press("Bookkeeper").sees(markup, "decided by ada").shot("audit")
	wantList(t, b.texts("#x"), "")
	b.press("query").sees("Held for a person", "Plan proposed by an agent of bob", "Plan approved by ada", "1 changed", markup).shot("audit-detail")
	wantList(t, b.texts("#x"), "")
	b.open(srv.url+"/audit?show=all").sees("Token created", "Policy loaded").shot("audit-all")
}
