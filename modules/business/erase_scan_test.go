package business_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"github.com/gatehouse/gatehouse/store"
)

// A storedRow has cells by column.
type storedRow map[string]any

// sealedAt gives the place of a sealed cell, or "" for a cell that is not sealed.
func (row storedRow) sealedAt(table, column string) string {
	switch table + "." + column {
	case "business_history.images":
		return fmt.Sprintf("business_history/%s/%d", row["record_id"], row["version"])
	case "business_keys.answer":
		return "business_keys/" + hex.EncodeToString(row["hash"].([]byte))
	case "plans.brief", "plans.content", "plans.outcome":
		return fmt.Sprintf("plans/%s/%s", row["id"], column)
	case "plan_parts.content":
		return fmt.Sprintf("plan parts/%s/%s/%d", row["parts_id"], row["kind"], row["start"])
	case "journal.brief", "journal.images":
		return fmt.Sprintf("journal/%s/%s", row["audit_id"], column)
	case "vault_entries.value":
		return fmt.Sprintf("vault/%s/%s", row["credential_id"], row["token"])
	case "settings.value":
		return fmt.Sprintf("settings/%s", row["name"])
	}
	return ""
}

func scanText(row store.Row) (text string, err error) {
	err = row.Scan(&text)
	return text, err
}

// eachStoredRow visits every row of every table.
func (r *rig) eachStoredRow(visit func(table string, row storedRow)) {
	tables, columns := `SELECT name FROM sqlite_master WHERE type = 'table'`, `SELECT name FROM pragma_table_info($1)`
	if r.store.Dialect() == store.Postgres {
		tables = `SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()`
		columns = `SELECT column_name::text FROM information_schema.columns WHERE table_schema = current_schema() AND table_name = $1`
	}
	all, err := store.Collect(r.Context(), r.store, scanText, tables)
	r.must(err)
	for _, table := range all {
		names, err := store.Collect(r.Context(), r.store, scanText, columns, table)
		r.must(err)
		r.must(r.store.Query(r.Context(), `SELECT "`+strings.Join(names, `","`)+`" FROM "`+table+`"`, nil, func(found store.Row) error {
			cells, row := make([]any, len(names)), storedRow{}
			for i := range cells {
				cells[i] = new(any)
			}
			err := found.Scan(cells...)
			for i, name := range names {
				row[name] = *cells[i].(*any)
			}
			visit(table, row)
			return err
		}))
	}
}

var encodedBytes = regexp.MustCompile(`"[A-Za-z0-9+/]{16,}=*"`)

// tablesThatLeak counts, by table, the rows that hold a hidden value once they are unsealed.
func (r *rig) tablesThatLeak() map[string]int {
	found := map[string]int{}
	r.eachStoredRow(func(table string, row storedRow) {
		var text string
		for column, cell := range row {
			bytes, _ := cell.([]byte)
			if place := row.sealedAt(table, column); place != "" && len(bytes) > 0 {
				plain, err := r.store.Unseal(bytes, place)
				r.must(err)
				cell = plain
			} else if len(bytes) > 64 && table != "chain" { // longer than any hash or signature
				r.Errorf("%s.%s may be sealed, and was not read", table, column)
			}
			text += fmt.Sprintf("%s\n", cell)
		}
		for _, quoted := range encodedBytes.FindAllString(text, -1) {
			plain, _ := base64.StdEncoding.DecodeString(strings.Trim(quoted, `"`)) // most are no base64
			text += string(plain)
		}
		if leaked(text) {
			found[table]++
		}
	})
	return found
}
