package roundtrip

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

type statement struct {
	sql    string
	params []string
	// varies has the columns to which it, or a statement before it, may give other values each time.
	varies map[*column]bool
}

// A write is one call: of query if it has one statement, and else of write.
type write struct {
	statements []statement
	// table is the one that it is mostly about.
	table *table
	// renumbers says that it sets a key that is GENERATED ALWAYS.
	renumbers bool
}

// A writer draws the writes for one schema.
type writer struct {
	*schema
	hasMerge bool
	// last is the highest number that was given out as a key or a place.
	last int

	// These are of the write that is being drawn.
	write
	params []string
	varies map[*column]bool
}

// A target is a table, as one statement names it.
type target struct {
	*table
	relation, alias string
	throughView     bool
}

func (t target) name(c *column) string {
	if t.throughView {
		return quote(t.renamed[c])
	}
	return quote(c.name)
}

func (t target) names(columns []*column) string { return join(columns, ", ", t.name) }
func (t target) value(c *column) string         { return t.alias + "." + t.name(c) }

func (w *writer) drawWrite(t *table) write {
	w.write, w.varies = write{table: t}, map[*column]bool{}
	if w.oneIn(6) && t.parent != nil {
		w.addFamily(t)
	} else {
		w.add(w.drawStatement(t))
	}
	for len(w.statements) < 4 && w.oneIn(3) {
		w.add(w.drawStatement(pick(w.dice, t, pick(w.dice, w.tables...), cmp.Or(t.parent, t))))
	}
	return w.write
}

func (w *writer) add(sql string) {
	w.statements, w.params = append(w.statements, statement{sql, w.params, maps.Clone(w.varies)}), nil
}

func (w *writer) vary(c *column) {
	w.varies[c] = true
	for _, follower := range c.followers {
		w.varies[follower] = true
	}
}

// varyKey is for a key that changes, which foreign keys hand on.
func (w *writer) varyKey(c *column) {
	w.vary(c)
	for _, referrer := range c.referrers {
		w.varyKey(referrer)
	}
}

func (w *writer) fresh() int {
	w.last = max(w.last, seededRows+1) + 1
	return w.last
}

func plainly(t *table) target {
	return target{table: t, relation: quote(t.name) + " AS own", alias: "own"}
}

func (w *writer) drawTarget(t *table, inserts bool) target {
	to := target{table: t, relation: quote(t.name)}
	switch {
	case t.view != "" && w.oneIn(2):
		to.relation, to.throughView = quote(t.view), true
	// Before version 17, a partition doesn't draw from its parent's identity.
	case t.partitions != nil && (!inserts || t.key == nil || !strings.Contains(t.key[0].constraints, "IDENTITY")) && w.oneIn(3):
		to.relation = quote(pick(w.dice, t.partitions...))
	}
	if to.alias = to.relation; w.oneIn(2) {
		to.alias = pick(w.dice, "t", "v", "own")
		to.relation += " AS " + to.alias
	}
	return to
}

func (w *writer) drawStatement(t *table) string {
	switch kind := w.below(12); {
	case kind < 4:
		to := w.drawTarget(t, false)
		return w.update(to) + w.returning(to)
	case kind < 6:
		to := w.drawTarget(t, false)
		return w.delete(to) + w.returning(to)
	case kind < 8:
		to := w.drawTarget(t, true)
		return w.insert(to) + w.returning(to)
	case kind < 9 && t.key != nil:
		to := w.drawTarget(t, true)
		return w.upsert(to) + w.returning(to)
	case kind < 11:
		return w.with(t)
	case w.hasMerge:
		return w.merge(plainly(t))
	}
	return w.update(plainly(t))
}

// returning names a result "steady" if its values are.
func (w *writer) returning(to target) string {
	steady := " RETURNING " + to.value(to.number) + " AS steady"
	return pick(w.dice, "", "", " -- the end", ";", steady, steady+", *")
}

func (w *writer) small() string {
	n := strconv.Itoa(w.below(5))
	if !w.oneIn(4) {
		return n
	}
	w.params = append(w.params, n)
	return fmt.Sprintf("$%d::int", len(w.params))
}

func (w *writer) filter(to target) string {
	switch kind, number := w.below(7), to.value(to.number); {
	case kind < 2 && to.key != nil:
		n := 1 + w.below(seededRows)
		return join(to.key, " AND ", func(c *column) string { return to.value(c) + " = " + c.nth(n) })
	case kind < 5:
		return number + pick(w.dice, " <= ", " >= ", " <> ", " = ") + w.small()
	case kind < 6:
		return number + " IN (SELECT src.n FROM feed AS src WHERE src.k > 0 AND src.at <= current_date)"
	}
	return "true"
}

// given is a value for a data column that reads no row.
func (w *writer) given(c *column) string {
	switch kind := w.below(8); {
	case kind == 7 && c.sql != "grade":
		return "NULL::" + c.sql
	case kind == 6 && c.sql == "timestamptz":
		w.vary(c)
		w.params = append(w.params, "now")
		return fmt.Sprintf("$%d::timestamptz", len(w.params))
	case kind >= 5 && c.varying != nil:
		w.vary(c)
		return pick(w.dice, c.varying...)
	case kind == 4:
		w.params = append(w.params, pick(w.dice, c.values...))
		return fmt.Sprintf("$%d::text::%s", len(w.params), c.sql)
	}
	return literal(pick(w.dice, c.values...)) + "::" + c.sql
}

// assignments may take a number from source, which is SQL.
func (w *writer) assignments(to target, source string) string {
	var parts []string
	set := func(c *column, value string) { parts = append(parts, to.name(c)+" = "+value) }
	if w.oneIn(2) {
		set(to.number, pick(w.dice, source, to.value(to.number)+" + 1", "(SELECT max(src.n) FROM feed AS src WHERE src.at < now())", "2"))
	}
	// The order of the rows decides whether a shift by one collides, and what becomes of keys that
	// their own table refers to. Only a first statement finds them in the same order each time.
	shift, first := " + 100", len(w.statements) == 0
	if first {
		shift = pick(w.dice, shift, " + 1", " - 1")
	}
	switch kind := w.below(8); {
	case kind == 7 && to.place != nil:
		set(to.place, to.value(to.place)+shift)
	case kind == 6 && to.reference != nil:
		n := w.below(6)
		for _, c := range to.reference {
			set(c, c.nth(n))
		}
	case kind >= 4 && kind < 6 && to.key != nil && (!to.always || !to.throughView) && (first || to.parent != to.table):
		c := to.key[len(to.key)-1]
		set(c, w.newKey(to, c, shift))
	}
	for _, c := range to.data {
		if len(parts) > 0 && !w.oneIn(3) {
			continue
		}
		switch kind := w.below(6); {
		case kind < 3:
			set(c, w.given(c))
		case kind < 5:
			set(c, strings.ReplaceAll(c.derived, "@", to.value(c)))
		default:
			if set(c, "DEFAULT"); c.selfFilled {
				w.vary(c)
			}
		}
	}
	return strings.Join(parts, ", ")
}

func (w *writer) newKey(to target, c *column, shift string) string {
	if to.always || c.selfFilled && w.oneIn(4) && !to.throughView && to.partitions == nil {
		w.renumbers = w.renumbers || to.always
		w.varyKey(c)
		return "DEFAULT"
	} else if w.varies[c] {
		w.varyKey(c)
	}
	return map[string]string{"int": to.value(c) + shift, "text": to.value(c) + " || '+'", "uuid": "md5(" + to.value(c) + "::text)::uuid"}[c.storedType()]
}

func (w *writer) update(to target) string {
	if w.oneIn(4) {
		return fmt.Sprintf("UPDATE %s SET %s FROM feed AS src WHERE src.k = %s", to.relation, w.assignments(to, "src.n"), to.value(to.number))
	}
	return fmt.Sprintf("UPDATE %s SET %s WHERE %s", to.relation, w.assignments(to, "0"), w.filter(to))
}

func (w *writer) delete(to target) string {
	if w.oneIn(4) {
		return fmt.Sprintf("DELETE FROM %s USING feed AS src WHERE src.n = %s AND src.k < %s", to.relation, to.value(to.number), w.small())
	}
	return fmt.Sprintf("DELETE FROM %s WHERE %s", to.relation, w.filter(to))
}

// inserted returns the columns that an insert names, which include those that it must.
func (w *writer) inserted(t *table, must ...*column) (columns []*column) {
	withReference := !w.oneIn(4)
	for _, c := range t.columns {
		switch {
		case c == t.number, slices.Contains(must, c),
			slices.Contains(t.key, c) && (!c.selfFilled || !t.always && w.oneIn(4)),
			slices.Contains(t.reference, c) && withReference,
			(c == t.place || slices.Contains(t.data, c)) && w.oneIn(2):
			columns = append(columns, c)
		case c.selfFilled:
			w.vary(c)
		}
	}
	return columns
}

// row has the values of the nth row, bar those that are fixed.
func (w *writer) row(t *table, columns []*column, n int, fixed map[*column]string) string {
	return join(columns, ", ", func(c *column) string {
		switch {
		case fixed[c] != "":
			return fixed[c]
		case c.nth != nil:
			return c.nth(n)
		case c == t.place:
			return strconv.Itoa(w.fresh())
		case c == t.number:
			return w.small()
		}
		return w.given(c)
	})
}

// rowFor has the values of a new row for each row of feed, as src.
func (w *writer) rowFor(t *table, columns []*column) string {
	n := w.fresh()
	w.last += 10
	fixed := map[*column]string{t.number: "src.n", t.place: fmt.Sprintf("%d + src.k", n)}
	for _, c := range t.key {
		if !slices.Contains(t.reference, c) {
			fixed[c] = fmt.Sprintf("CASE src.k WHEN 0 THEN %s WHEN 1 THEN %s WHEN 2 THEN %s ELSE %s END", c.nth(n), c.nth(n+1), c.nth(n+2), c.nth(n+3))
		}
	}
	return w.row(t, columns, n, fixed)
}

func (w *writer) insert(to target) string {
	columns := w.inserted(to.table)
	start := fmt.Sprintf("INSERT INTO %s (%s) ", to.relation, to.names(columns))
	if w.oneIn(3) {
		return start + fmt.Sprintf("SELECT %s FROM feed AS src WHERE src.n >= %s AND src.at <= current_date", w.rowFor(to.table, columns), w.small())
	}
	return start + "VALUES " + join(make([]int, 1+w.below(3)), ", ", func(int) string { return "(" + w.row(to.table, columns, w.fresh(), nil) + ")" })
}

func (w *writer) upsert(to target) string {
	columns := w.inserted(to.table, to.key...)
	sql := fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE VALUES (%s), (%s) ON CONFLICT (%s) DO ", to.relation, to.names(columns),
		w.row(to.table, columns, 1+w.below(seededRows), nil), w.row(to.table, columns, w.fresh(), nil), to.names(to.key))
	switch w.below(4) {
	case 0:
		return sql + "NOTHING"
	case 1:
		return sql + "UPDATE SET " + join(append([]*column{to.number}, to.data...), ", ", func(c *column) string { return to.name(c) + " = excluded." + to.name(c) })
	}
	return sql + "UPDATE SET " + w.assignments(to, "excluded."+to.name(to.number)) + " WHERE " + w.filter(to)
}

func (w *writer) merge(to target) string {
	sql := fmt.Sprintf("MERGE INTO %s USING feed AS src ON src.k = %s", to.relation, to.value(to.number))
	if w.oneIn(2) {
		sql += " WHEN MATCHED AND src.n < " + w.small() + " THEN DELETE"
	}
	columns := w.inserted(to.table)
	return sql + fmt.Sprintf(" WHEN MATCHED THEN UPDATE SET %s WHEN NOT MATCHED THEN INSERT (%s) VALUES (%s)",
		w.assignments(to, "src.n"), to.names(columns), w.rowFor(to.table, columns))
}

// with has one or two writes in a WITH.
func (w *writer) with(t *table) string {
	to := plainly(t)
	sql := fmt.Sprintf("WITH done AS (%s RETURNING %s AS n) ", pick(w.dice, w.update, w.delete, w.insert)(to), to.value(to.number))
	if w.oneIn(2) {
		return sql + "SELECT count(*) AS steady FROM done"
	}
	other := plainly(pick(w.dice, w.tables...))
	columns := w.inserted(other.table)
	return sql + fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM done",
		other.relation, other.names(columns), w.row(other.table, columns, w.fresh(), map[*column]string{other.number: "count(*)"}))
}

// addFamily inserts a parent and a child, which copies the parent's key or, if it may, comes first.
func (w *writer) addFamily(t *table) {
	parent, child, n := plainly(t.parent), plainly(t), w.fresh()
	childFirst := t.deferred && w.oneIn(2)
	fixed := map[*column]string{parent.number: strconv.Itoa(1000 + n)}
	insert := func(to target, source string, n int, fixed map[*column]string, must []*column) string {
		columns := w.inserted(to.table, must...)
		return fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s %s", to.relation, to.names(columns), w.row(to.table, columns, n, fixed), source)
	}
	copied := map[*column]string{}
	if childFirst {
		for i, c := range t.reference {
			copied[c] = parent.key[i].nth(n)
		}
		w.add(insert(child, "", w.fresh(), copied, t.reference))
		w.add(insert(parent, "", n, fixed, parent.key))
		return
	}
	first := insert(parent, "", n, fixed, nil)
	inOne := w.oneIn(3)
	if !inOne {
		w.add(first)
	}
	for i, c := range t.reference {
		if copied[c] = "up." + parent.name(parent.key[i]); w.varies[parent.key[i]] {
			w.vary(c)
		}
	}
	if inOne {
		w.add("WITH up AS (" + first + " RETURNING *) " + insert(child, "FROM up", w.fresh(), copied, t.reference))
	} else {
		w.add(insert(child, fmt.Sprintf("FROM %s AS up WHERE up.%s = %d", quote(parent.table.name), parent.name(parent.number), 1000+n), w.fresh(), copied, t.reference))
	}
}

// drawWork is what somebody else does, mostly to the table that a write is about.
func (w *writer) drawWork(near *table) []statement {
	to := plainly(pick(w.dice, near, near, cmp.Or(near.parent, near), pick(w.dice, w.tables...)))
	w.write, w.varies = write{}, map[*column]bool{}
	switch number := to.name(to.number); w.below(6) {
	case 0:
		w.add(fmt.Sprintf("UPDATE feed SET n = %s WHERE k >= %s", w.small(), w.small()))
	case 1:
		w.add(fmt.Sprintf("UPDATE %s SET %s = %s + 10", to.relation, number, to.value(to.number)))
		w.add(fmt.Sprintf("UPDATE %s SET %s = %s - 10", to.relation, number, to.value(to.number)))
	case 2, 3:
		c := pick(w.dice, to.data...)
		w.add(fmt.Sprintf("UPDATE %s SET %s = %s WHERE %s", to.relation, to.name(c), w.given(c), w.filter(to)))
	default:
		w.add(w.drawStatement(to.table))
	}
	return w.statements
}
