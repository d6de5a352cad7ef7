package postgres

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store/storetest"
)

func startStores(t *testing.T) (*Provider, string) {
	url := execute(t, storetest.Database(t), storesSchema+"; CREATE VIEW regulars AS TABLE customer")
	return start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, storesPolicy)}), url
}

func TestARowFilterThatCannotRunIsNamed(t *testing.T) {
	t.Parallel()
	p, _ := startStores(t)
	lacks(t, post(t, p.PolicyHandler(), storesPolicy, 200), "warnings")
	for filter, message := range map[string]string{
		"store = attribute('store')": "operator does not exist: integer = text",
		"store = attrbute('store')":  "function attrbute(unknown) does not exist",
		"store":                      "must be type boolean",
		"count(*) > 0":               "aggregate functions are not allowed",
		"store = 'two'":              "invalid input syntax",
	} {
		got := post(t, p.PolicyHandler(), "table_access: {default: read_write}\nrow_filters:\n  visit: customer IN (SELECT id FROM customer)\n  customer: "+filter, 200)
		has(t, got, "the row filter of `public.customer` can't run", message)
		lacks(t, got, "public.visit")
		for _, sql := range []string{"TABLE customer", "TABLE regulars", "TABLE visit", "DELETE FROM customer WHERE id = 1", "INSERT INTO customer VALUES (5, 2)"} {
			got := query(t, p, inStore2(), sql).body
			has(t, got, "The row filter of `customer` is at fault, not the statement")
			lacks(t, got, "position")
		}
	}
}

func TestAnAttributeIsBlamedOnlyForItsOwnFault(t *testing.T) {
	t.Parallel()
	p, _ := startStores(t)
	c := writer()
	c.Attributes = map[string]string{"store": "two"}
	for _, sql := range []string{"TABLE regulars", "UPDATE customer SET balance = 1 WHERE id = 1"} {
		has(t, query(t, p, c, sql).body, "22P02", "The attribute `store` is at fault, not the statement")
	}
	c.Attributes = map[string]string{"store": "2", "team": "ours"}
	for _, sql := range []string{
		"SELECT * FROM customer WHERE id = 'abc' AND balance / 2 > 1", "SELECT * FROM customer WHERE id = true AND balance / 2 > 1",
		"SELECT nothing FROM customer", "SELECT note::int FROM visit, review",
	} {
		got := query(t, p, c, sql).body
		has(t, got, "sqlstate")
		lacks(t, got, "at fault")
	}
}

func TestClaimsThatBindNobodyAreWarnedAbout(t *testing.T) {
	t.Parallel()
	p, url := startStores(t)
	role := "claims_" + strings.ToLower(rand.Text())
	execute(t, url, "CREATE ROLE "+role)
	defer execute(t, url, "DROP ROLE "+role)
	const base, warning = "table_access: {default: read}\nrow_filters: {}\n", "`claims` has no effect"
	has(t, post(t, p.PolicyHandler(), base+"claims: true", 200), warning)
	withRole := base + "claims: {}\nprofiles: [{name: app, claims: [store], role: " + role + "}]"
	lacks(t, post(t, p.PolicyHandler(), withRole, 200), "warnings")
	execute(t, url, "ALTER ROLE "+role+" BYPASSRLS")
	has(t, post(t, p.PolicyHandler(), withRole, 200), "profile app: "+warning, role)
}

func TestOneBadRowFilterAmongManyIsNamed(t *testing.T) {
	t.Parallel()
	url := execute(t, storetest.Database(t), `DO $$BEGIN FOR i IN 1..60 LOOP EXECUTE format('CREATE TABLE t%s (id int)', i); END LOOP; END$$`)
	text := "table_access: {default: read}\nprofiles: [{name: support}]\nrow_filters:\n  t60: id = 'x'\n"
	for i := 1; i < 60; i++ {
		text += fmt.Sprintf("  t%d: id > 0\n", i)
	}
	got := post(t, start(t, newStore(t), Config{URL: url}).PolicyHandler(), text, 200)
	if has(t, got, "`public.t60` can't run"); strings.Count(got, "can't run") != 1 {
		t.Error(got)
	}
}
