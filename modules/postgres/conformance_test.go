package postgres

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/gateway/providertest"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	url := execute(t, storetest.Database(t), `CREATE TABLE notes (id int PRIMARY KEY, author text)`)
	direct, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = direct.Close(context.Background()) }()
	rows := func() (text string) {
		if err := direct.QueryRow(t.Context(), `SELECT ARRAY(SELECT n FROM notes n ORDER BY id)::text`).Scan(&text); err != nil {
			t.Fatal(err)
		}
		return text
	}
	query := func(sql string) providertest.Call {
		return providertest.Call{Tool: "query", Args: `{"intent":"a test","sql":"` + sql + `"}`}
	}
	const policy = "table_access: {default: read_write}\ncolumn_masks:\n  notes: {author: consistent-hash}\n" + keepUndo
	providertest.Run(t, func(s *store.Store) providertest.Subject {
		return providertest.Subject{Provider: start(t, s, Config{URL: url, PolicyFile: policyFile(t, policy)}), Data: rows, Calls: []providertest.Call{
			{Tool: "list_tables", Args: `{}`},
			{Tool: "describe_schema", Args: `{"text":"notes"}`},
			{Tool: "describe_table", Args: `{"table":"notes"}`},
			query(`INSERT INTO notes VALUES (1, 'Ada'), (2, 'Bo') RETURNING id`),
			query(`SELECT * FROM notes`),
			query(`UPDATE notes SET id = 3 WHERE id = 2 RETURNING author`),
			query(`DELETE FROM notes WHERE id = 1`),
			{Tool: "write", Args: `{"intent":"a test","statements":[{"sql":"INSERT INTO notes VALUES (5)"},{"sql":"DELETE FROM notes WHERE id = 3"}]}`},
		}}
	})
}
