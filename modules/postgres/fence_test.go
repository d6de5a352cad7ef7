package postgres

import (
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// Postgres tries a write's condition again on a row that another transaction changed first.
func TestAFencedWriteTakesARowThatChangedMeanwhile(t *testing.T) {
	t.Parallel()
	url := execute(t, storetest.Database(t), `CREATE TABLE accounts (id int PRIMARY KEY, shown bool, balance int);
		INSERT INTO accounts VALUES (9, true, 100); CREATE VIEW open_accounts AS SELECT id, balance FROM accounts WHERE shown`)
	p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t,
		"table_access: {default: deny, tables: {open_accounts: read_write}}\nlimits: {lock_timeout_ms: 30000}")})
	step := prepareStep(t, p, "UPDATE open_accounts SET balance = balance - 10 WHERE id = 9 AND balance - 10 >= 0 RETURNING balance")
	result := runBehind(t, url, "UPDATE accounts SET balance = 99", step)
	if result.RowsAffected != 1 {
		t.Fatalf("%s", result.JSON)
	}
	has(t, string(result.JSON), `"balance":89`)
}

// runBehind runs a step that waits for another transaction's change, which then commits.
func runBehind(t *testing.T, url, change string, step tool.Step) tool.Result {
	other := connectPlainly(t, url)
	if _, err := other.Exec(t.Context(), "BEGIN; "+change); err != nil {
		t.Fatal(err)
	}
	committed := make(chan error)
	go func() {
		_, err := other.Exec(t.Context(), `DO $$BEGIN
			WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND transactionid = pg_current_xact_id()::xid) LOOP PERFORM pg_sleep(0.01); END LOOP;
		END$$; COMMIT`)
		committed <- err
	}()
	result, err := step.Run(t.Context(), tool.Scope{})
	if err != nil {
		t.Fatal(err)
	}
	if err := <-committed; err != nil {
		t.Error(err)
	}
	return result
}
