package pgexec

import "testing"

func TestAPlanIsKeptUntilItIsGone(t *testing.T) {
	t.Parallel()
	p := open(t, withOption(newDatabase(t, `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1);
		CREATE FUNCTION forget() RETURNS void LANGUAGE plpgsql AS $$BEGIN EXECUTE 'DEALLOCATE ALL'; END$$`), "pool_max_conns=1"))
	st := statement("SELECT id FROM t WHERE id = $1", "1")
	st.KeepPlan = true
	for range 2 {
		for range 3 {
			if result, err := p.Read(t.Context(), session("a"), st); err != nil || string(result.Rows) != `[{"id":1}]` {
				t.Fatalf("got %s, %v", result.Rows, err)
			}
		}
		if got := mustRead(t, p, "SELECT generic_plans + custom_plans AS runs FROM pg_prepared_statements"); got != `[{"runs":3}]` {
			t.Fatalf("the backend has kept %s", got)
		}
		mustRead(t, p, "SELECT forget()")
	}
}
