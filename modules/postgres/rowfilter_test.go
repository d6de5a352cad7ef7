package postgres

import (
	"net/http"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const storesSchema = `CREATE TABLE customer (id int PRIMARY KEY, store int, balance int DEFAULT 100);
	CREATE TABLE visit (id int PRIMARY KEY, customer int REFERENCES customer ON DELETE CASCADE, store int, note text);
	CREATE TABLE review (id int PRIMARY KEY, customer int REFERENCES customer ON DELETE CASCADE, team text);
	INSERT INTO customer VALUES (1, 2); INSERT INTO visit VALUES (1, 1, 2, 'ours'), (2, 1, 1, 'SECRET'); INSERT INTO review VALUES (1, 1, 'SECRET')`

const storesPolicy = `table_access: {default: read_write}
limits: {lock_timeout_ms: 30000}
row_filters:
  customer: store = attribute('store')::int
  visit: store = attribute('store')::int
  review: team <> attribute('team')
`

func inStore2() tool.Caller {
	c := writer()
	c.Attributes = map[string]string{"store": "2"}
	return c
}

func prepareInStore2(t *testing.T, p *Provider, sql string) tool.Step {
	step, err := prepare(t, find(t, p, inStore2(), "query"), inStore2(), encode(t, map[string]string{"sql": sql, "intent": "test"}))
	if err != nil || step.Denial != nil {
		t.Fatalf("%v, %v", step.Denial, err)
	}
	return step
}

func TestAPreviewCountsTheHiddenRowsOfACascade(t *testing.T) {
	t.Parallel()
	p := start(t, newStore(t), Config{URL: execute(t, storetest.Database(t), storesSchema), PolicyFile: policyFile(t, storesPolicy)})
	effect := preview(t, prepareInStore2(t, p, "DELETE FROM customer WHERE id = 1"))
	shown := encode(t, effect)
	for _, table := range effect.Tables {
		if table.Rows != nil {
			for row := range table.Rows {
				shown += encode(t, row.Before)
			}
		}
	}
	has(t, shown, `["1","1","2","ours"]`, `[null,null,null,null]`, `"table":"public.review","cause":"cascade","inserted":0,"updated":0,"deleted":1`,
		"Rows that a row filter hides from the agent read NULL")
	lacks(t, shown, "SECRET")
}

// Postgres tries a write's condition again on a row that another transaction changed first.
func TestAWriteLeavesARowThatLeftItsFilterMeanwhile(t *testing.T) {
	t.Parallel()
	url := execute(t, storetest.Database(t), storesSchema)
	p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, storesPolicy)})
	step := prepareInStore2(t, p, "UPDATE customer SET store = 2 WHERE id = 1 AND balance - 10 >= 0 RETURNING balance")
	has(t, string(runBehind(t, url, "UPDATE customer SET store = 1", step).JSON), `"rows":[],"rowCount":0`)
}

func TestTheDescribingToolsFollowARowFilter(t *testing.T) {
	t.Parallel()
	policy := "profiles: [{name: support, row_filters: {customer: store = attribute('store')::int}}]"
	p := start(t, newStore(t), Config{URL: execute(t, storetest.Database(t), storesSchema), PolicyFile: policyFile(t, policy)})
	support := holder(readGroupOf("support"))
	has(t, call(t, p, support, "list_tables", "{}").body, `"profile":"support"`, `"name":"customer","kind":"table","access":"read","comment":null,"row_filtered":true}`)
	has(t, call(t, p, support, "describe_table", `{"table":"customer"}`).body, `"profile":"support"`, `"row_filter":"customer: store = attribute('store')::int"`)
	lacks(t, call(t, p, writer(), "describe_table", `{"table":"customer"}`).body, "profile", "row_filter")
}

func TestEachFormOfClaims(t *testing.T) {
	t.Parallel()
	url := execute(t, storetest.Database(t), `CREATE VIEW claims AS SELECT nullif(current_setting('request.jwt.claims', true), '') AS json`)
	c := writer()
	c.Attributes = map[string]string{"store": "2", "id": "7"}
	for claims, want := range map[string]string{
		"true":      `{"id":"7","store":"2","sub":"owner"}`,
		"[store]":   `{"store":"2","sub":"owner"}`,
		"{sub: id}": `{"sub":"7"}`,
		"{}":        "none",
	} {
		p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, "table_access: {tables: {claims: read}}\nclaims: "+claims)})
		has(t, query(t, p, c, "SELECT coalesce(json, 'none') AS json FROM claims").body, `"json":`+encode(t, want))
	}
}

func TestFiltersThatDontFitAreReported(t *testing.T) {
	t.Parallel()
	p := start(t, newStore(t), Config{URL: execute(t, storetest.Database(t), storesSchema), PolicyFile: policyFile(t, storesPolicy)})
	answer := post(t, p.PolicyHandler(), `{table_access: {}, row_filters: {customers: "true", visit: shop = 1,
    review: EXISTS (SELECT FROM pg_roles r WHERE r.oid::text = team)}}`, http.StatusOK)
	has(t, answer, "`row_filters` names `customers`, which doesn't exist", "`public.customer` is withheld",
		"`shop` is no ordinary column of `visit`", "write `review.team`")
}
