package differential

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A maskedColumn computes its mask from docs/masks.md, without the gateway's SQL.
// Only the gateway has the key, so a keyed mask is looked up in a table of
// samples that it masks in the same way.
type maskedColumn struct {
	table, name, typeName string
	mask                  mask
	samples               string
}

type mask struct {
	T                  string
	KeepStart, KeepEnd int
	Glyph              string
	Granularity        any
}

func (m mask) keyed() bool {
	return m.T == "consistent-hash" || m.T == "pseudonymize" || m.T == "noise"
}

func (c maskedColumn) expression(value string) string {
	m := c.mask
	switch {
	case m.keyed():
		return fmt.Sprintf(`(SELECT s.masked FROM %s s WHERE s.value = %s::text)`, c.samples, value)
	case m.T == "full-redact":
		return fmt.Sprintf(`CASE WHEN %s IS NOT NULL THEN '***' END`, value)
	case m.T == "partial":
		return fmt.Sprintf(`CASE WHEN length(%[1]s) <= %[2]d + %[3]d THEN repeat(%[4]s, length(%[1]s))
			ELSE left(%[1]s, %[2]d) || repeat(%[4]s, length(%[1]s) - %[2]d - %[3]d) || right(%[1]s, %[3]d) END`,
			value, m.KeepStart, m.KeepEnd, literal(cmp.Or(m.Glyph, "•")))
	case m.T == "generalize":
		if unit, ok := m.Granularity.(string); ok {
			return fmt.Sprintf(`date_trunc('%s', %s)`, unit, value)
		}
		// Division would round.
		return fmt.Sprintf(`trunc(%[1]s - mod(mod(%[1]s, %[2]v) + %[2]v, %[2]v))`, value, m.Granularity)
	default:
		return "NULL"
	}
}

// addSamples finds the columns that masks names, and adds a table of samples
// for each keyed one, to the database and to masks.
func (w *world) addSamples(masks map[string]any) {
	w.served.exec("CREATE SCHEMA samples")
	for _, table := range sortedKeys(masks) {
		columns := masks[table].(map[string]any)
		for _, name := range sortedKeys(columns) {
			c := maskedColumn{table: pgx.Identifier(strings.Split(table, ".")).Sanitize(), name: name}
			if plain, ok := columns[name].(string); ok {
				c.mask.T = plain
			} else {
				must(w.t, json.Unmarshal([]byte(toJSON(columns[name])), &c.mask))
			}
			c.typeName = w.served.texts(`SELECT format_type(atttypid, -1) FROM pg_attribute
				WHERE attrelid = $1::text::regclass AND attname = $2`, c.table, name)[0]
			if c.mask.keyed() {
				c.samples = fmt.Sprintf("samples.column%03d", len(w.columns))
				w.served.exec(fmt.Sprintf(`CREATE TABLE %s AS SELECT value, value::%s AS masked
					FROM (SELECT %s::text FROM %s UNION SELECT %s) v (value) WHERE value IS NOT NULL`,
					c.samples, c.typeName, c.quoted(), c.table, literal(storedValue)))
				masks[c.samples] = map[string]any{"masked": columns[name]}
			}
			w.columns[table[strings.LastIndex(table, ".")+1:]+"."+name] = c
		}
	}
}

func (c maskedColumn) quoted() string { return pgx.Identifier{c.name}.Sanitize() }

// maskTwin replaces the values in the masked twin.
func (w *world) maskTwin() {
	db := w.masked
	db.exec("SET session_replication_role = replica")
	for _, key := range sortedKeys(w.columns) {
		c := w.columns[key]
		if c.mask.keyed() {
			w.copySamples(c)
		}
		// ALTER TYPE is refused for a column that a view reads.
		db.exec(`UPDATE pg_attribute SET atttypmod = -1 WHERE attrelid = $1::text::regclass AND attname = $2`, c.table, c.name)
		if c.mask.T == "null-out" {
			db.exec(fmt.Sprintf(`ALTER TABLE %s ALTER %s DROP NOT NULL`, c.table, c.quoted()))
		}
		db.exec(fmt.Sprintf(`UPDATE %s t SET %s = %s`, c.table, c.quoted(), c.expression("t."+c.quoted())))
	}
	db.exec("RESET session_replication_role")
}

func (w *world) copySamples(c maskedColumn) {
	a := w.server.query(query{sql: "SELECT value, masked FROM " + c.samples}, "read the samples")
	if len(a.Rows) == 0 || a.Truncated {
		w.t.Fatalf("the gateway gave no samples of %s.%s: %.500s", c.table, c.name, a.body)
	}
	w.masked.exec(fmt.Sprintf(`UPDATE %s s SET masked = g.masked
		FROM json_to_recordset($1) g (value text, masked text) WHERE g.value = s.value`, c.samples), toJSON(a.Rows))

	// The twin would repeat a mask that hides nothing, or that merges values.
	faults := w.masked.texts(fmt.Sprintf(`SELECT value FROM %s s WHERE masked IS NULL OR masked::text = value
		OR EXISTS (SELECT FROM %[1]s o WHERE (o.masked = s.masked) <> (o.value::%[2]s = s.value::%[2]s))`, c.samples, c.typeName))
	if len(faults) > 0 {
		w.t.Fatalf("the mask of %s.%s is wrong for %q", c.table, c.name, faults)
	}
}

// maskedValue is a spelling.
func (w *world) maskedValue(column, value string) string {
	c, ok := w.columns[column]
	if !ok {
		return value
	}
	return w.masked.texts("SELECT "+c.expression("$1::text")+"::text", value)[0]
}
