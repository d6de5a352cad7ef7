package postgres

import (
	"net/http"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const payroll = `CREATE TABLE pay (id int PRIMARY KEY, amount int); INSERT INTO pay VALUES (1, 10), (2, 20); CREATE TABLE notes (id int);
	CREATE VIEW totals AS SELECT sum(amount) FROM pay; CREATE MATERIALIZED VIEW kept AS TABLE totals; CREATE VIEW one AS SELECT 1 FROM notes;
	CREATE TABLE keys (id int) PARTITION BY LIST (id); CREATE TABLE keys_1 PARTITION OF keys FOR VALUES IN (1);
	CREATE TABLE logs (id int) PARTITION BY LIST (id);
	CREATE TABLE logs_1 PARTITION OF logs FOR VALUES IN (1); CREATE TABLE logs_2 PARTITION OF logs FOR VALUES IN (2);
	CREATE FUNCTION peek() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT sum(amount) FROM pay); END'`

const writable = "table_access: {default: read_write}\n"

func startPayroll(t *testing.T, rules string) *Provider {
	t.Parallel()
	return start(t, newStore(t), Config{URL: execute(t, storetest.Database(t), payroll), PolicyFile: policyFile(t, writable+rules)})
}

func TestWhateverReturnsRowsNeedsTheBudget(t *testing.T) {
	p := startPayroll(t, "row_filters: {pay: id < 9}\nbudgets: {rows_per_day: 5}\nprofiles: [{name: intern, budgets: {bytes_per_day: 7}}]")
	for sql, returns := range map[string]bool{
		"TABLE pay": true, "SELECT * FROM pay FOR UPDATE": true, "EXPLAIN ANALYZE DELETE FROM notes WHERE id = 1": true,
		"UPDATE pay SET amount = 1 WHERE id = 1 RETURNING *": true, "INSERT INTO notes VALUES (1) RETURNING id": true,
		"DELETE FROM notes WHERE id = 1 RETURNING id": true, "WITH d AS (DELETE FROM notes WHERE id = 1 RETURNING id) TABLE d": true,
		"UPDATE pay SET amount = 1 WHERE id = 1": false, "INSERT INTO notes SELECT id FROM pay": false,
		"WITH d AS (DELETE FROM notes WHERE id = 1 RETURNING id) INSERT INTO notes TABLE d": false,
	} {
		listed := `{"intent":"test","statements":[{"sql":"DELETE FROM notes WHERE id = 9"},{"sql":` + encode(t, sql) + `}]}`
		for _, got := range []outcome{query(t, p, writer(), sql), call(t, p, writer(), "write", listed)} {
			if b := got.step.Budget; b == nil || *b != (tool.Budget{Name: "__default__", RowsPerDay: 5, OnlyErrors: !returns}) {
				t.Errorf("%s: got %+v, %s", sql, b, got.body)
			} else if !returns {
				lacks(t, got.body, `"rows":[{`)
			}
		}
	}
	has(t, encode(t, query(t, p, holder("sql.intern.read"), "TABLE pay").step.Budget), `{"name":"__default__","bytes_per_day":7}`)
	for name, args := range map[string]string{"list_tables": `{}`, "describe_table": `{"table":"pay"}`} {
		if got := call(t, p, writer(), name, args); got.step.Budget != nil || got.step.Denial != nil {
			t.Errorf("%s: got %+v", name, got.step)
		}
	}
}

func TestAnApprovedResultFollowsTodaysBudgetAndSecrets(t *testing.T) {
	const sql = "UPDATE pay SET amount = 0 WHERE id < 3 RETURNING id"
	p := startPayroll(t, "")
	step := prepareStep(t, p, sql)
	kept, err := approve(t, step, preview(t, step))
	if err != nil || step.Budget != nil {
		t.Fatal(step.Budget, err)
	}
	post(t, p.PolicyHandler(), writable+"budgets: {rows_per_day: 5}\nlabels: {secret_tables: [pay]}", http.StatusOK)
	got, err := find(t, p, writer(), "query").Recall(t.Context(), tool.Call{Caller: writer(), Args: map[string]any{"sql": sql}}, kept)
	if err != nil || got.Secret != "public.pay" || got.RowsReturned != 2 || got.Budget == nil || got.Budget.RowsPerDay != 5 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestSecretTables(t *testing.T) {
	p := startPayroll(t, "labels: {secret_tables: [public.pay, keys, logs_1]}")
	for want, statements := range map[string][]string{
		"public.pay": {
			"SELECT count(*) FROM pay", "SELECT 1 FROM pay WHERE id = 1", "SELECT 1 FROM pay WHERE id = 2", "TABLE totals", "TABLE kept",
			"SELECT 1 FROM notes WHERE EXISTS (SELECT FROM pay)", "EXPLAIN TABLE pay", "SELECT 1 / (amount - 10) FROM pay",
			"UPDATE pay SET amount = 3 WHERE amount > 15", "DELETE FROM notes USING pay WHERE pay.id = notes.id",
			"INSERT INTO notes SELECT amount FROM pay", "INSERT INTO pay VALUES (3) RETURNING amount",
			"INSERT INTO pay VALUES (1) ON CONFLICT DO NOTHING", "INSERT INTO pay SELECT id + 10 FROM pay",
			"WITH d AS (DELETE FROM pay WHERE id = 9 RETURNING id) INSERT INTO notes TABLE d",
		},
		"public.keys":   {"TABLE keys", "TABLE keys_1"},
		"public.logs_1": {"TABLE logs", "TABLE logs_1"},
		"":              {"TABLE notes", "TABLE one", "TABLE logs_2", "WITH pay AS (SELECT 1) TABLE pay", "INSERT INTO pay VALUES (4, 40)"},
	} {
		for _, sql := range statements {
			if got := query(t, p, writer(), sql); got.step.Secret != want || got.step.Untrusted != "" || got.step.Denial != nil {
				t.Errorf("%s: got %q, want %q: %s", sql, got.step.Secret, want, got.body)
			}
		}
	}
	has(t, call(t, p, writer(), "write", `{"intent":"test","statements":[{"sql":"TABLE notes"},{"sql":"TABLE pay"},{"sql":"TABLE one"}]}`).step.Secret, "public.pay")
	has(t, query(t, p, writer(), "SELECT peek()").body, `"allowed":false`, "functions.allow")

	lacks(t, post(t, p.PolicyHandler(), writable+"labels: {secret_tables: [public.pay, kept]}", http.StatusOK), "warnings")
	has(t, post(t, p.PolicyHandler(), writable+"labels: {secret_tables: [Pays]}", http.StatusOK), "`labels.secret_tables` names `Pays`, which doesn't exist")
	has(t, query(t, p, writer(), "TABLE pay").step.Secret, "public.pay")
}
