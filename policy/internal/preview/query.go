package preview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// summary folds the rows into the object that Preview.Rows describes. The keys
// of all rows go into the witness, and the whole state of those in the sample.
// The actions take turns there, so that many inserts can't hide a delete.
const summary = `WITH gatehouse_rows (action, key, state, cells, stored_in, place) AS MATERIALIZED (%s),
sample AS (SELECT *, row_number() OVER () AS n FROM (
	SELECT * FROM gatehouse_rows ORDER BY row_number() OVER (PARTITION BY action ORDER BY length(key), key COLLATE "C", state), action
	LIMIT 5) AS first)
SELECT json_build_object(
	'counts', (SELECT json_object_agg(action, n) FROM (SELECT action, count(*) AS n FROM gatehouse_rows GROUP BY 1) AS counts),
	'sample', (SELECT json_agg(cells ORDER BY n) FROM sample),
	'witness', concat((SELECT sum(('x' || left(encode(sha256(convert_to(action || key, 'UTF8')), 'hex'), 15))::bit(60)::int8) FROM gatehouse_rows),
		':', (SELECT string_agg(encode(state, 'hex'), '' ORDER BY n) FROM sample)),
	'tables', array_agg(stored_in)::text, 'places', array_agg(place)::text)
FROM (SELECT stored_in, place FROM gatehouse_rows WHERE place IS NOT NULL LIMIT 100000) AS old`

// A cell is a column of the sample.
type cell struct {
	title string
	// text is its SQL in a branch, or empty for none.
	text func(branch) string
}

func (b *builder) query() (sql string, titles []string) {
	cells := b.cells()
	for _, c := range cells {
		titles = append(titles, c.title)
	}
	selects := make([]string, len(b.branches))
	for i, br := range b.branches {
		selects[i] = "(" + b.selectOf(br, cells) + ")"
	}
	rows := strings.Join(selects, " UNION ALL ")
	if b.newRows != "" {
		rows = "WITH " + b.newRows + " SELECT * FROM (" + rows + ") AS branches"
	}
	return fmt.Sprintf(summary, b.with+"SELECT * FROM ("+rows+") AS touched"), titles
}

func (b *builder) selectOf(br branch, cells []cell) string {
	key, state, place := "''", "''::bytea", "NULL::oid, NULL::tid"
	hash := func(values ...string) string { return "sha256(convert_to(ROW(" + list(values) + ")::text, 'UTF8'))" }
	switch {
	case br.action == inserts:
		// A new row is known by its values.
		key = "ROW(" + list(br.witnessed) + ")"
	case len(b.table.Key) > 0:
		var columns []string
		for _, name := range b.table.Key {
			columns = append(columns, b.alias+"."+sqlquote.Identifier(name))
		}
		key, state = "ROW("+list(columns)+")", hash(append([]string{b.alias + ".*"}, br.witnessed...)...)
	}
	if br.action != inserts && b.table.Stored {
		place = b.alias + ".tableoid, " + b.alias + ".ctid"
	}
	texts := make([]string, len(cells))
	for i, c := range cells {
		texts[i] = "left(" + cmp.Or(c.text(br), "''") + `, 301) COLLATE "C"`
	}
	var distinct, order string
	if br.identity != "" {
		distinct, order = "DISTINCT ON ("+br.identity+") ", " ORDER BY "+br.identity+", 3"
	}
	return fmt.Sprintf(`SELECT %s'%s'::text, %s::text, %s, ARRAY[%s]::text[], %s FROM %s WHERE %s%s`,
		distinct, br.action, key, state, list(texts), place, br.from, br.where, order)
}

// cells shows new and deleted rows as they are. An updated row shows its key,
// or all of it if it has none, and each changed column before and after.
func (b *builder) cells() (cells []cell) {
	does := func(a action, column string) bool {
		return slices.ContainsFunc(b.branches, func(br branch) bool { return br.action == a && (column == "" || br.values[column] != "") })
	}
	if slices.ContainsFunc(b.branches, func(br branch) bool { return br.action != b.branches[0].action }) {
		cells = append(cells, cell{"action", func(br branch) string { return sqlquote.Literal(string(br.action)) }})
	}
	var changes []cell
	for _, c := range b.table.Columns {
		before := func(br branch) string {
			if br.action == inserts {
				return ""
			} else if b.table.Shown != nil {
				return "(" + b.table.Shown(b.alias, c.Name) + ")::text"
			}
			return b.alias + "." + sqlquote.Identifier(c.Name) + "::text"
		}
		switch {
		case does(updates, c.Name):
			changes = append(changes, cell{c.Name + " (before)", before}, cell{c.Name + " (after)", func(br branch) string {
				if br.action == updates {
					return cmp.Or(br.values[c.Name], before(br))
				}
				return br.values[c.Name]
			}})
		case does(inserts, c.Name), does(deletes, ""), does(updates, "") && (len(b.table.Key) == 0 || slices.Contains(b.table.Key, c.Name)):
			cells = append(cells, cell{c.Name, func(br branch) string { return cmp.Or(before(br), br.values[c.Name]) }})
		}
	}
	return append(cells, changes...)
}
