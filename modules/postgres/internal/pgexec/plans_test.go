package pgexec

import "testing"

func TestAPlanIsKeptUntilItIsGone(t *testing.T) {
	t.Parallel()
	p := open(t, withOption(newDatabase(t, `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1);
		CREATE FUNCTION forget() RETURNS void LANGUAGE plpgsql AS $$BEGIN EXECUTE 'DEALLOCATE ALL'; END$$`), "pool_max_conns=1"))
	st := statement("SELECT id FROM t WHERE id = $1", "1")
	st.KeepPlan = true
	for range 2 {
		kept := map[string]bool{}
		for range 3 {
			if result, err := p.Read(t.Context(), session("a"), st); err != nil || string(result.Rows) != `[{"id":1}]` {
				t.Fatalf("got %s, %v", result.Rows, err)
			}
			kept[mustRead(t, p, "SELECT prepare_time FROM pg_prepared_statements ORDER BY name")] = true
		}
		if len(kept) != 1 || kept["[]"] {
			t.Fatalf("the backend has kept %v", kept)
		}
		mustRead(t, p, "SELECT forget()")
	}
}
