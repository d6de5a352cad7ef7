package differential

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/modules/postgres"
)

func TestDataSets(t *testing.T) {
	root := os.Getenv("GATEHOUSE_TEST_DATA")
	if root == "" {
		t.Skip("GATEHOUSE_TEST_DATA names no folder of databases")
	}
	var folders []string
	must(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Base(path) == "setup.sql" {
			folders = append(folders, filepath.Dir(path))
		}
		return err
	}))

	eachVariant(t, func(t *testing.T, v variant) {
		t.Parallel()
		counts := newTally(t)
		for _, folder := range folders {
			t.Run(filepath.Base(folder), func(t *testing.T) {
				w := newDataSet(t, folder, v, counts)
				for _, sql := range slices.Concat(readQueries(t, folder), w.readsOfEveryRelation()) {
					w.run(statement{kind: read, text: sql, origin: folder + sql})
				}
				w.finishAudit()
			})
		}
		counts.report(t)
		counts.require(t, equal, 90)
	})
}

func newDataSet(t *testing.T, folder string, v variant, counts *tally) *world {
	served := newDatabase(t)
	served.load(readFile(t, filepath.Join(folder, "setup.sql")))
	var path string
	if v.searchPath {
		// A name without a schema is now found only through the path.
		served.exec(`ALTER SCHEMA public RENAME TO app; CREATE SCHEMA public`)
		path = `"$user", public, app`
	}
	served.setPath(path)

	policy := "table_access: {default: read}"
	if v.masks {
		var err error
		policy, err = postgres.Propose(t.Context(), served.url)
		must(t, err)
	}
	w := newWorld(served, path, policy, counts, func(*database) {})
	if w.hasMasks() {
		w.hidden = findValues(w.valuesToHide())
	}
	return w
}

func readQueries(t *testing.T, folder string) (queries []string) {
	text, err := os.ReadFile(filepath.Join(folder, "queries.jsonl"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	must(t, err)
	for line := range strings.Lines(string(text)) {
		var q struct{ SQL string }
		must(t, json.Unmarshal([]byte(line), &q))
		queries = append(queries, q.SQL)
	}
	return queries
}

func (w *world) relations() []string {
	return w.clear.texts(`SELECT oid::regclass::text FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm')
		AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema', 'samples') ORDER BY 1`)
}

func (w *world) readsOfEveryRelation() (queries []string) {
	for _, relation := range w.relations() {
		queries = append(queries, "SELECT * FROM "+relation)
	}
	return queries
}

// valuesToHide stand in for planted ones. They leave out what an unmasked column has too.
func (w *world) valuesToHide() (values []string) {
	for _, c := range w.columns {
		sql := fmt.Sprintf(`SELECT DISTINCT %s::text FROM %s WHERE length(%[1]s::text) >= %[3]d`, c.quoted(), c.table, shortestValue)
		values = append(values, w.clear.texts(sql)...)
	}
	find, visible := findValues(values), map[string]bool{}
	for _, relation := range w.relations() {
		for _, value := range find(strings.Join(w.masked.texts("SELECT to_json(r.*)::text FROM "+relation+" r"), "\n")) {
			visible[value] = true
		}
	}
	return slices.DeleteFunc(values, func(value string) bool { return visible[value] })
}
