package differential

import (
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
)

func TestGenerated(t *testing.T) {
	g := readGrammar(t)
	var forms []statement
	for _, k := range []kind{read, lock, write} {
		for _, text := range g[string(k)] {
			forms = append(forms, statement{kind: k, origin: text})
		}
	}
	seed, count := setting(t, "GATEHOUSE_TEST_SEED", 1), setting(t, "GATEHOUSE_TEST_STATEMENTS", 2*len(forms))
	t.Logf("seed %d, %d forms of statement", seed, len(forms))

	run := func(t *testing.T, v variant) {
		t.Parallel()
		w := newShop(t, v)
		// Each world gets other statements, and the forms take turns, so none is left out.
		var stream uint64
		if v.searchPath {
			stream++
		}
		if v.masks {
			stream += 2
		}
		if v.filters {
			stream += 4
		}
		random := rand.New(rand.NewPCG(uint64(seed), stream))
		for i := range count {
			s := forms[i%len(forms)]
			s.text = v.placeSchemas(expansion{t, g, random, map[string]string{}}.expand(s.origin))
			s.contained = s.kind != read && (random.IntN(3) == 0 || s.expects("previewed"))
			w.run(s)
		}
		w.finishAudit()
		w.tally.report(t)
		w.tally.require(t, equal, 60)
		w.tally.require(t, changedRows, 8)
		w.tally.require(t, bothFailed, 2)
	}
	eachVariant(t, run)
	t.Run("filters", func(t *testing.T) { run(t, variant{filters: true}) })
	t.Run("filters+masks+path", func(t *testing.T) { run(t, variant{true, true, true}) })
}

func setting(t *testing.T, name string, otherwise int) int {
	text := os.Getenv(name)
	if text == "" {
		return otherwise
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		t.Fatalf("%s must be a whole number: %v", name, err)
	}
	return n
}

func (v variant) placeSchemas(text string) string {
	if v.searchPath {
		return strings.NewReplacer(":sales", "sales", ":extensions", "extensions").Replace(text)
	}
	return strings.NewReplacer(":sales", "public", ":extensions", "public").Replace(text)
}

// newShop builds the world of testdata/schema.sql.
func newShop(t *testing.T, v variant) *world {
	path, policy := "", "testdata/open.yaml"
	if v.searchPath {
		path = `"$user", public, sales, archive, extensions`
	}
	if v.masks {
		policy = "testdata/masked.yaml"
	}
	rows, served := readFile(t, "testdata/rows.sql"), newDatabase(t)
	served.setPath(path)
	served.load(v.placeSchemas(readFile(t, "testdata/schema.sql")) + rows)

	rules := v.placeSchemas(readFile(t, policy))
	if v.filters {
		rules += "row_filters: " + toJSON(rowFilters())
	}
	w := newWorld(served, path, rules, newTally(t), func(masked *database) {
		// These would fail on masked values. The column is withheld, so it stays NULL.
		masked.exec(`DROP INDEX cards_active; ALTER TABLE cards ALTER digits DROP EXPRESSION`)
		// This view is only written to, and such a write shows NULL for a masked column.
		masked.exec(`CREATE OR REPLACE VIEW customer_edits AS
			SELECT id, name, NULL::citext AS email, nick, city FROM customers WHERE active`)
	})
	w.rows, w.filtered = rows, v.filters
	var hidden []string
	if v.masks {
		hidden = append(hidden, `hushed\d\d|barred\d\d|(?:19\d\d|2001)-07-23|\d\d777\.77|1999\.9999`)
		w.untrusted = findPattern(`lured\d\d`)
	}
	if v.filters {
		hidden = append(hidden, filteredValues)
		if w.clear.secure(); v.masks {
			w.masked.secure()
		}
	}
	if hidden != nil {
		w.hidden = findPattern(strings.Join(hidden, "|"))
	}
	for _, db := range []*database{w.served, w.clear, w.masked} {
		if v.masks && db != w.served {
			// The rows that it hides are denied, so no filter may fail on them.
			db.exec(`ALTER VIEW open_secrets SET (security_barrier)`)
		}
		db.initial = db.state()
	}
	return w
}
