package sqlquote_test

import (
	"testing"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

func TestPostgresReadsBackWhatWasQuoted(t *testing.T) {
	for _, text := range []string{"a", "Order Lines", "select", "a.b", `"`, `a""b`, "'", "it''s", `\`, `\'`, "$1", "--", "/*", "a\nb", "é😀"} {
		sql := "SELECT " + sqlquote.Literal(text) + " AS " + sqlquote.Identifier(text) + " FROM " + sqlquote.Identifier(text, text)
		tree, err := pg.Parse(sql)
		if err != nil {
			t.Errorf("%s: %v", sql, err)
			continue
		}
		query := tree.Stmts[0].Stmt.GetSelectStmt()
		result, table := query.TargetList[0].GetResTarget(), query.FromClause[0].GetRangeVar()
		got := [4]string{result.Val.GetAConst().GetSval().GetSval(), result.Name, table.Schemaname, table.Relname}
		if got != [4]string{text, text, text, text} {
			t.Errorf("%s is read as %q", sql, got)
		}
	}
}
