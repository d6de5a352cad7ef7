package differential

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A state has the rows of the generated schema, by table and id.
type state map[string]storedRow

type storedRow struct {
	// partition is the table that holds the row.
	partition string
	version   string
	content   string
}

func tables() []string {
	return []string{
		"customers", "guests", "signups", "prefs", "orders", "products", "cards", "notes", "visits", "secrets",
		"archive.customers", "archive.products", "archive.keys",
	}
}

func (db *database) state() state {
	var parts []string
	for _, table := range tables() {
		parts = append(parts, fmt.Sprintf(`SELECT '%s ' || id, tableoid::regclass::text, xmin::text, t::text FROM %[1]s t`, table))
	}
	rows, err := db.conn.Query(db.t.Context(), strings.Join(parts, " UNION ALL "))
	must(db.t, err)
	var (
		key string
		row storedRow
	)
	s := state{}
	_, err = pgx.ForEachRow(rows, []any{&key, &row.partition, &row.version, &row.content}, func() error {
		s[key] = row
		return nil
	})
	must(db.t, err)
	return s
}

// restore puts the rows back without TRUNCATE, which would change the catalog.
func (db *database) restore(rows string) {
	db.exec("DELETE FROM " + strings.Join(tables(), "; DELETE FROM ") + ";\n" + rows)
	db.initial = db.state()
}

// changes maps each row that was inserted, updated or deleted to its new
// content. It goes by row versions, so it needs no command tag or statistics,
// and finds an update that changes no value.
func (s state) changes(before state) map[string]string {
	changes := map[string]string{}
	for key, row := range s {
		if row.version != before[key].version {
			changes[key] = row.content
		}
	}
	for key := range before {
		if _, ok := s[key]; !ok {
			changes[key] = "deleted"
		}
	}
	return changes
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
