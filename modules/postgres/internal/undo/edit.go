package undo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// An edit is what is to be done to one table.
type edit struct {
	*table
	deletes []*version
	updates []update
	inserts []capture.Values
}

type update struct {
	*version
	wanted capture.Values
}

// restoring is the edit that takes the table's change back.
func (t *table) restoring() edit {
	e := edit{table: t}
	for _, r := range t.rows {
		switch r.Verb() {
		case tool.Creates:
			e.deletes = append(e.deletes, r.present)
		case tool.Updates:
			e.updates = append(e.updates, update{r.present, r.before})
		case tool.Deletes:
			e.inserts = append(e.inserts, r.before)
		}
	}
	return e
}

// set has the positions of the columns that its updates change, and stored those that an insert gives.
func (e edit) columns() (set, stored []int) {
	for i, position := range e.kept {
		c := e.now.Columns[position]
		if c.Generated {
			continue
		}
		stored = append(stored, i)
		if slices.ContainsFunc(e.updates, func(u update) bool { return !capture.Same(u.values[i], u.wanted[i]) }) {
			set = append(set, i)
		}
	}
	return set, stored
}

func (e edit) write() policy.Write {
	set, _ := e.columns()
	w := policy.Write{Target: e.Table, Inserts: len(e.inserts) > 0, Updates: len(set) > 0, Deletes: len(e.deletes) > 0, Set: map[string]policy.Variation{}}
	for _, i := range set {
		w.Set[e.Columns[i].Name] = policy.Steady
	}
	return w
}

// lookups lead to its rows, before and after.
func (e edit) lookups() []capture.Lookup {
	places, keys := capture.Lookup{Columns: []reach.Column{reach.Place()}}, capture.Lookup{Columns: e.columnsAt(e.key())}
	for _, v := range e.deletes {
		places.Rows = append(places.Rows, capture.Values{&v.ctid})
	}
	for _, u := range e.updates {
		places.Rows, keys.Rows = append(places.Rows, capture.Values{&u.ctid}), append(keys.Rows, u.wanted.At(e.key()))
	}
	for _, values := range e.inserts {
		keys.Rows = append(keys.Rows, values.At(e.key()))
	}
	return slices.DeleteFunc([]capture.Lookup{places, keys}, func(l capture.Lookup) bool { return len(l.Columns) == 0 || len(l.Rows) == 0 })
}

// statements makes the edits. Foreign keys are checked at the end of a statement, so within
// one, rows can refer to each other in any order. Unique keys are checked at once, so
// deletes come first and inserts last.
//
// The actions of foreign keys then find no row, unless one row takes the key that another
// gives up. In that case, the rows that a cascade had updated come in a second statement. The
// first sets off that cascade again, which moves them, and leaves the second nothing to find.
// In a table that the write had named, the first restores them and then moves them too far.
func statements(edits []edit) (sql []string) {
	var shifted []*reach.Relation
	for _, e := range edits {
		if e.orderUpdates() {
			shifted = append(shifted, e.now)
		}
	}
	var deletes, updates, inserts, afterwards []string
	for _, e := range edits {
		set, stored := e.columns()
		if len(e.deletes) > 0 {
			deletes = slices.Insert(deletes, 0, e.deleteSQL())
		}
		if len(e.inserts) > 0 {
			inserts = append(inserts, e.insertSQL(stored))
		}
		switch {
		case len(set) == 0:
		case shifted != nil && e.Cause == tool.CauseCascade:
			afterwards = append(afterwards, e.updateSQL(set))
		default:
			updates = append(updates, e.updateSQL(set))
			if moved := e.movedBy(shifted); moved != nil && len(e.key()) > 0 {
				afterwards = append(afterwards, e.repointSQL(moved))
			}
		}
	}
	if shifted != nil {
		// This leaves the planner one way: to go through the values in their order.
		sql = append(sql, "SELECT set_config(name, 'off', true) FROM unnest('{enable_hashjoin,enable_mergejoin,enable_seqscan,jit}'::text[]) AS name")
	}
	return slices.Concat(sql, together(slices.Concat(deletes, updates, inserts)), together(afterwards))
}

// movedBy has the positions of the columns that follow a key of one of these tables.
func (e edit) movedBy(tables []*reach.Relation) (positions []int) {
	for i, c := range e.Columns {
		if slices.ContainsFunc(tables, func(t *reach.Relation) bool { return slices.Contains(t.ActsOn(e.now), c.Name) }) {
			positions = append(positions, i)
		}
	}
	return positions
}

// together makes one statement of writes, which run in their order.
func together(writes []string) []string {
	if len(writes) < 2 {
		return writes
	}
	var parts, reads []string
	for i, write := range writes {
		parts, reads = append(parts, fmt.Sprintf("w%d AS (%s RETURNING 1)", i, write)), append(reads, fmt.Sprintf("(SELECT count(*) FROM w%d)", i))
	}
	return []string{"WITH " + strings.Join(parts, ", ") + " SELECT ARRAY[" + strings.Join(reads, ", ") + "]"}
}

// placed starts a lookup whose rows begin with where a version is.
func placed() capture.Lookup {
	return capture.Lookup{Columns: []reach.Column{{Name: "tableoid", Type: "oid"}, reach.Place()}}
}

func (e edit) deleteSQL() string {
	l := placed()
	for _, v := range e.deletes {
		l.Rows = append(l.Rows, capture.Values{&v.tableoid, &v.ctid})
	}
	item, values := l.Item()
	return fmt.Sprintf("DELETE FROM %s AS t USING %s WHERE t.tableoid = %s AND t.ctid = %s", e.now.Item(), item, values[0], values[1])
}

func (e edit) updateSQL(set []int) string {
	l := placed()
	l.Columns = append(l.Columns, e.columnsAt(set)...)
	for _, u := range e.updates {
		l.Rows = append(l.Rows, append(capture.Values{&u.tableoid, &u.ctid}, u.wanted.At(set)...))
	}
	item, values := l.Item()
	var assignments []string
	for i, c := range l.Columns[2:] {
		assignments = append(assignments, sqlquote.Identifier(c.Name)+" = "+values[2+i])
	}
	return fmt.Sprintf("UPDATE %s AS t SET %s FROM %s WHERE t.tableoid = %s AND t.ctid = %s",
		e.now.Item(), strings.Join(assignments, ", "), item, values[0], values[1])
}

// repointSQL sets columns once more, in the rows that have their old keys back.
func (e edit) repointSQL(set []int) string {
	positions := slices.Concat(set, e.key())
	l := capture.Lookup{Columns: e.columnsAt(positions)}
	for _, u := range e.updates {
		l.Rows = append(l.Rows, u.wanted.At(positions))
	}
	item, values := l.Item()
	var equations []string
	for i, c := range l.Columns {
		equations = append(equations, sqlquote.Identifier(c.Name)+" = "+values[i])
	}
	return fmt.Sprintf("UPDATE %s AS t SET %s FROM %s WHERE t.%s",
		e.now.Item(), strings.Join(equations[:len(set)], ", "), item, strings.Join(equations[len(set):], " AND t."))
}

func (e edit) insertSQL(stored []int) string {
	l := capture.Lookup{Columns: e.columnsAt(stored)}
	for _, values := range e.inserts {
		l.Rows = append(l.Rows, values.At(stored))
	}
	var names []string
	for _, c := range l.Columns {
		names = append(names, sqlquote.Identifier(c.Name))
	}
	item, values := l.Item()
	return fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s", e.now.Identifier(), strings.Join(names, ", "), strings.Join(values, ", "), item)
}

// orderUpdates puts each update after those that free the unique values that it wants, as
// after SET position = position + 1. It reports whether any waits for another.
func (e edit) orderUpdates() (waits bool) {
	waitsFor := make([][]int, len(e.updates))
	for _, unique := range e.now.Uniques {
		positions := e.Positions(unique)
		if len(positions) == 0 || slices.Contains(positions, -1) {
			continue
		}
		holders := map[string]int{}
		for i, u := range e.updates {
			holders[u.values.At(positions).Text()] = i
		}
		for i, u := range e.updates {
			wanted := u.wanted.At(positions)
			if holder, held := holders[wanted.Text()]; held && holder != i && !slices.Contains(wanted, nil) {
				waitsFor[i], waits = append(waitsFor[i], holder), true
			}
		}
	}
	ordered, done := make([]update, 0, len(e.updates)), make([]bool, len(e.updates))
	var place func(int)
	place = func(i int) {
		if !done[i] {
			done[i] = true
			for _, first := range waitsFor[i] {
				place(first)
			}
			ordered = append(ordered, e.updates[i])
		}
	}
	for i := range e.updates {
		place(i)
	}
	copy(e.updates, ordered)
	return waits
}
