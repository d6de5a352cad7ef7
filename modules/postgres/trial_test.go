package postgres

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const keepUndo = "undo: {keep_days: 7}\n"

func runUnheld(t testing.TB, step tool.Step) *journal {
	t.Helper()
	kept := new(journal)
	if _, err := step.Run(t.Context(), tool.Scope{Journal: kept}); err != nil {
		t.Error(inWords(err))
	}
	return kept
}

func TestATrialThatMayReachOutsideWaits(t *testing.T) {
	p, url := startStock(t, "")
	execute(t, url, `CREATE FUNCTION count_it() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM tick(); RETURN NULL; END';
		CREATE TRIGGER counted AFTER DELETE ON notes FOR EACH ROW EXECUTE FUNCTION count_it();
		CREATE TRIGGER counted AFTER UPDATE ON parts_1 EXECUTE FUNCTION count_it();
		CREATE VIEW ticking AS SELECT tick(); CREATE TABLE drawn (n int8 DEFAULT tick(), m int)`)
	try := func(sql string, by tool.TrialStarter) tool.Effect {
		effect, err := prepareStep(t, p, sql).Trial(t.Context(), by)
		if err != nil {
			t.Fatal(inWords(err))
		}
		return effect
	}
	for sql, waits := range map[string]bool{
		"DELETE FROM notes WHERE item = 1":             true,
		"DELETE FROM cheap WHERE id = 1":               true,
		"UPDATE parts SET n = 1 WHERE id = 1":          true,
		"UPDATE feed SET price = tick() WHERE price>0": true,
		"INSERT INTO feed SELECT 'a', * FROM ticking":  true,
		"INSERT INTO drawn (m) VALUES (1)":             true,
		"UPDATE drawn SET n = DEFAULT WHERE m = 1":     true,
		"UPDATE drawn SET m = 2 WHERE m = 1":           false,
		"INSERT INTO notes VALUES (2, 'x')":            false,
		"UPDATE items SET price = random() WHERE id=1": false,
	} {
		if e := try(sql, tool.ByContainedAgent); e.AwaitsTrial != waits || e.Unchecked != waits || (e.RowCount == nil) != waits {
			t.Errorf("%s: %s", sql, encode(t, e))
		}
	}
	post(t, p.PolicyHandler(), stockPolicy+"approvals: {trial_runs: false}", http.StatusOK)
	const sql = "DELETE FROM items WHERE id = 1"
	has(t, encode(t, try(sql, tool.ByAgent)), `"awaits_trial":true`, "trial_runs")
	holds(t, url, "(SELECT NOT is_called FROM tally)")
	if _, err := prepareStep(t, p, "DELETE FROM items WHERE nope = 1").Preview(t.Context()); classOf(err) != "42703" {
		t.Errorf("an unknown name gives %v", err)
	}
	has(t, encode(t, try(sql, tool.ByApprover)), "Delete 1 row", "public.notes")
	if result, err := approve(t, prepareStep(t, p, sql), try(sql, tool.ByAgent)); err != nil || result.RowsAffected != 1 {
		t.Errorf("without a trial: %v", err)
	}
}

func TestAForeignTableIsNeverTried(t *testing.T) {
	p, url := startStock(t, keepUndo)
	config, err := pgx.ParseConfig(url)
	if err != nil {
		t.Fatal(err)
	}
	execute(t, url, fmt.Sprintf(`CREATE EXTENSION postgres_fdw;
		CREATE SERVER itself FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '%s', port '%d', dbname '%s'); CREATE USER MAPPING FOR CURRENT_USER SERVER itself OPTIONS (user '%s');
		CREATE TABLE far (n int, drawn serial); CREATE TABLE near (n int) PARTITION BY LIST (n);
		CREATE FOREIGN TABLE near_far PARTITION OF near DEFAULT SERVER itself OPTIONS (table_name 'far')`, config.Host, config.Port, config.Database, config.User))
	step := prepareStep(t, p, "INSERT INTO near VALUES (1)")
	effect, err := step.Trial(t.Context(), tool.ByApprover)
	has(t, encode(t, effect)+inWords(err), `"unchecked":true`, "can't be undone, as it writes to a foreign table")
	holds(t, url, "(SELECT NOT is_called FROM far_drawn_seq)")
	if _, err := approve(t, step, effect); err != nil {
		t.Fatal(err)
	}
	holds(t, url, "(SELECT count(*) = 1 FROM far)")
}

func TestAPlanAndAnUndoAreBoundToTheirDatabase(t *testing.T) {
	staging, url := startStock(t, keepUndo)
	production := start(t, newStore(t), Config{URL: execute(t, storetest.Database(t), stock), PolicyFile: policyFile(t, stockPolicy)})
	withPassword := start(t, newStore(t), Config{URL: strings.Replace(url, "@", ":new@", 1), PolicyFile: policyFile(t, stockPolicy)})
	for _, sql := range []string{"UPDATE items SET price = 0 WHERE id = 1", "TRUNCATE notes"} {
		effect := preview(t, prepareStep(t, staging, sql))
		_, err := approve(t, prepareStep(t, production, sql), effect)
		has(t, inWords(err), "conflict: ", "it was proposed for the database", databaseName(url))
		if _, err := approve(t, prepareStep(t, withPassword, sql), effect); err != nil {
			t.Error(inWords(err))
		}
	}
	has(t, inWords(takeBack(t, production, runUnheld(t, prepareStep(t, staging, "DELETE FROM feed WHERE price = 10")))), "conflict: ", "now leads to")
}

func TestAnApprovalWithLessThanItsEvidence(t *testing.T) {
	p, url := startStock(t, "")
	step := prepareStep(t, p, "UPDATE items SET price = price + 1, tags = ARRAY[now()::text] WHERE id = 1")
	earlier := tool.Effect{RowCount: new(int64(1)), Sample: &tool.Table{
		Columns: []string{"id", "price (before)", "price (after)", "tags (before)", "tags (after)"}, Rows: [][]string{{"1", "1.00", "2.00", "NULL", "{then}"}},
	}}
	for name, approval := range map[string]*tool.Approval{
		"only a witness": {Witness: preview(t, step).Witness}, "only a sample": {Witness: "of format 6", Effect: &earlier},
	} {
		for _, want := range []string{"<nil>", tool.ClassConflict} {
			if _, err := step.Run(t.Context(), tool.Scope{Approval: approval}); classOf(err) != want {
				t.Errorf("%s: got %s, want %s", name, inWords(err), want)
			}
		}
		execute(t, url, "UPDATE items SET price = 1, tags = NULL WHERE id = 1")
	}
}

// Each write waits for the lock of the one before, and so changes a version that its cursor can't see.
func TestWritesToOneRowAtOnceAreUndoneInTurn(t *testing.T) {
	p, url := startStock(t, keepUndo)
	before := contents(t, url)
	var order orderedJournal
	var writers sync.WaitGroup
	for range 8 {
		steps := []tool.Step{
			prepareStep(t, p, "UPDATE items SET price = price + 1 WHERE id = 1"),
			prepareSet(t, p, "INSERT INTO notes VALUES (1)", "UPDATE items SET price = price + 1 WHERE id = 1"),
			prepareStep(t, p, "WITH u AS (UPDATE items SET price = price + 1 WHERE id = 1) SELECT"),
		}
		writers.Go(func() {
			for _, step := range steps {
				if _, err := step.Run(t.Context(), tool.Scope{Journal: &order}); err != nil {
					t.Error(inWords(err))
				}
			}
		})
	}
	writers.Wait()
	holds(t, url, "(SELECT price = 25 FROM items WHERE id = 1)")
	for _, kept := range slices.Backward(order.kept) {
		if err := takeBack(t, p, &journal{kept}); err != nil {
			t.Fatal(kept.Refusal, inWords(err))
		}
	}
	has(t, contents(t, url), before)
}

type orderedJournal struct {
	sync.Mutex
	kept []tool.Undo
}

func (j *orderedJournal) Keep(_ context.Context, u tool.Undo) error {
	j.Lock()
	defer j.Unlock()
	j.kept = append(j.kept, u)
	return nil
}

// The check of a foreign key holds a share of the row, whose xmax is then a multixact.
func TestAWriteBesideAnotherTransaction(t *testing.T) {
	p, url := startStock(t, keepUndo)
	before := contents(t, url)
	other := connectPlainly(t, url)
	if _, err := other.Exec(t.Context(), "BEGIN; INSERT INTO notes VALUES (2, 'x'); UPDATE items SET price = 0 WHERE id = 3"); err != nil {
		t.Fatal(err)
	}
	for _, sql := range []string{"UPDATE items SET price = 9 WHERE id = 2", "WITH u AS (UPDATE items SET price = 9 WHERE id = 2) SELECT"} {
		step := prepareStep(t, p, sql)
		has(t, inFull(t, preview(t, step)), `["2","b","2.00",null] → ["2","b","9.00",null]`)
		if err := takeBack(t, p, runUnheld(t, step)); err != nil {
			t.Error(inWords(err))
		}
	}
	has(t, contents(t, url), before)
}

func TestAWriteSeesATableRedefinedSinceTheLast(t *testing.T) {
	p, url := startStock(t, keepUndo)
	for _, change := range []string{
		"SELECT", "ALTER TABLE parts ADD more int DEFAULT 5", "ALTER TABLE parts RENAME id TO number",
		"CREATE TABLE uses (part int REFERENCES parts ON DELETE CASCADE); INSERT INTO uses VALUES (2)",
	} {
		before := contents(t, execute(t, url, change))
		if err := takeBack(t, p, runUnheld(t, prepareStep(t, p, "DELETE FROM parts WHERE n = 0"))); err != nil {
			t.Error(inWords(err))
		}
		has(t, contents(t, url), before)
	}
}

func TestAWriteThatRedefinesItsTableRunsUnchecked(t *testing.T) {
	p, url := startStock(t, keepUndo)
	execute(t, url, `CREATE TABLE events (day int);
		CREATE FUNCTION route() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
			EXECUTE format('CREATE TABLE IF NOT EXISTS events_%s () INHERITS (events); INSERT INTO events_%1$s VALUES (%1$s)', NEW.day); RETURN NULL; END$$;
		CREATE TRIGGER routed BEFORE INSERT ON events FOR EACH ROW EXECUTE FUNCTION route()`)
	step := prepareStep(t, p, "INSERT INTO events VALUES (1)")
	effect := preview(t, step)
	has(t, encode(t, effect), `"unchecked":true`, "redefined while it runs")
	if _, err := approve(t, step, effect); err != nil {
		t.Fatal(inWords(err))
	}
	has(t, runUnheld(t, prepareStep(t, p, "INSERT INTO events VALUES (2)")).Refusal, "redefined while it runs")
	holds(t, url, "(SELECT count(*) = 2 FROM events)")
}

type failingJournal struct{ journal }

func (j *failingJournal) Keep(_ context.Context, u tool.Undo) error {
	j.Undo = u
	return errors.New("the disk is full")
}

func TestImagesComeBeforeTheCommit(t *testing.T) {
	p, url := startStock(t, keepUndo)
	step, failing := prepareStep(t, p, "DELETE FROM feed WHERE price = 10"), new(failingJournal)
	if _, err := step.Run(t.Context(), tool.Scope{Journal: failing}); classOf(err) != tool.ClassUnavailable {
		t.Errorf("got %v", err)
	}
	holds(t, url, "(SELECT count(*) = 2 FROM feed)")
	kept := runUnheld(t, step)
	for transaction, want := range map[string]bool{failing.Transaction: false, kept.Transaction: true, "4000000000": false} {
		if committed, err := p.Committed(t.Context(), kept.Images, transaction); committed != want || err != nil {
			t.Errorf("%s: %v, %v", transaction, committed, err)
		}
	}

	// As if the server had crashed since: feed has no key.
	long := regexp.MustCompile(`"Start":"\d{4}`).ReplaceAll(kept.Images, []byte(`"Start":"2001`))
	_, err := p.Committed(t.Context(), long, kept.Transaction)
	has(t, inWords(err), "no longer knows")
}

func TestTheWriteTool(t *testing.T) {
	p, url := startStock(t, "limits: {max_affected_rows: 3, max_bytes: 60}")
	send := func(statements string) string {
		return call(t, p, writer(), "write", `{"intent":"test","statements":`+statements+`}`).body
	}
	has(t, send(`[{"sql":"INSERT INTO items (name) VALUES ($1) RETURNING id","params":["d"]},{"sql":"SELECT count(*) FROM items"},{"sql":"TABLE items"}]`),
		`{"allowed":true,"results":[{"columns":[{"name":"id","type":"integer"}],"rows":[{"id":4}],"rowCount":1,"truncated":false},`,
		`"rows":[{"count":4}]`, `"rows":[],"rowCount":0,"truncated":true`, `}],"rowCount":1,"auditId":"ID"}`)
	const first = `[{"sql":"DELETE FROM feed WHERE price > 0"},`
	has(t, send(first+`{"sql":"SELECT nope"}]`), `"sqlstate":"42703"`, `"position":8,"statement":2`)
	has(t, send(first+`{"sql":"SELECT tick()"}]`), `"sqlstate":"25006"`)
	has(t, send(first+`{"sql":"COMMIT"}]`), `"allowed":false`, "Statement 2: ")
	has(t, send(`[`+strings.Repeat(`{"sql":"SELECT"},`, maxStatements)+`{"sql":"SELECT"}]`), "invalid_arguments")
	_, err := prepareSet(t, p, "DELETE FROM feed WHERE price > 0", "DELETE FROM parts WHERE id > 0").Run(t.Context(), tool.Scope{})
	has(t, inWords(err), "together they change more than 3 rows")
	holds(t, url, "(SELECT count(*) = 2 FROM feed)")
	has(t, send(`[{"sql":"CREATE TABLE fresh (n int)"},{"sql":"INSERT INTO fresh VALUES (1)"}]`), `"rowCount":1,"auditId"`)
	if find(t, p, holder(groupRead), "write") != nil {
		t.Error("a reader is offered write")
	}

	post(t, p.PolicyHandler(), "table_access: {default: read_write, tables: {notes: deny}}", http.StatusOK)
	has(t, send(`[{"sql":"ALTER TABLE fresh ADD m int"},{"sql":"TABLE fresh"}]`), "in a call of its own")
}
