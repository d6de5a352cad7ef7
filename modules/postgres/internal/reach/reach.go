// Package reach works out from the system catalogs which tables a statement can change:
// its targets, what is beneath their views, their partitions, and what foreign keys
// cascade to. Package capture then looks at those.
package reach

import (
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// A Reach is how far one statement goes.
type Reach struct {
	// Tables has each after those whose foreign keys cascade to it, bar a cycle.
	Tables []*Table

	// Open says that it fires a trigger or a rule, or calls a volatile function of the
	// database's own. It may then change any other table, and more than the database.
	Open bool
	// Triggers is the part of Open that is no function.
	Triggers bool
	// Foreign says that it may write to a foreign table, and Numbers that it may draw from a sequence.
	Foreign, Numbers bool

	// Returned is the table whose rows the statement can name, by returning ReturnedKey.
	Returned    *Table
	ReturnedKey []Column

	// Version is the sum of those of the relations that all this follows from.
	Relations []uint32
	Version   int64
}

// A Table holds rows. Its partitions count as a part of it.
type Table struct {
	*Relation
	// Stores are the tables that have its rows: itself, or its partitions.
	Stores []uint32

	// Write is the statement's own, and empty if only a cascade leads here. Its Target
	// may be a view or a parent, but its columns have this table's names.
	Write policy.Write
	// Cascades are the foreign keys that lead here.
	Cascades []Cascade
	// FiresTriggers says that the statement may set off one of this table's, if only by way of another.
	FiresTriggers bool
}

// A Cascade changes the rows whose Columns equal the Referenced ones of a changed row of From.
type Cascade struct {
	From                *Table
	Columns, Referenced []string
}

// Place stands for the key of a table that has none.
func Place() Column { return Column{Name: "ctid", Type: "tid"} }

// A change is what happens to a relation. Without set, an update may change any column.
type change struct {
	events events
	set    []string
}

// A visit is what the walk has found of one relation.
type visit struct {
	*Relation
	change
	writes   []policy.Write
	cascades []link
}

type link struct {
	from uint32
	key  foreignKey
}

type walk struct {
	visits map[uint32]*visit
	order  []*visit
}

// Of takes the writes of one statement, and whether it calls a volatile function. A target
// that doesn't exist may do so by the time that the statement runs, so it could lead anywhere.
func (c *Cache) Of(tx *pgexec.Tx, writes []policy.Write, callsVolatile bool) (*Reach, error) {
	w, r := walk{visits: map[uint32]*visit{}}, &Reach{Open: callsVolatile}
	var returning *Relation
	for _, write := range writes {
		f, err := c.family(tx, write.Target)
		if err != nil {
			return nil, err
		}
		w.write(f, f.root, write, map[uint32]bool{})
		if r.Open = r.Open || f.root == nil; write.Returns {
			returning = f.root
		}
	}
	r.add(w)
	if returning != nil {
		r.findReturned(returning)
	}
	return r, nil
}

// write follows one of the statement's own writes down views, partitions and children.
func (w *walk) write(f family, r *Relation, write policy.Write, seen map[uint32]bool) {
	if r == nil || seen[r.OID] {
		return
	}
	seen[r.OID] = true
	var ch change
	for event, happens := range map[events]bool{inserts: write.Inserts, updates: write.Updates, deletes: write.Deletes} {
		if happens {
			ch.events |= event
		}
	}
	if ch.set = slices.Sorted(maps.Keys(write.Set)); slices.ContainsFunc(ch.set, func(column string) bool { return r.Position(column) < 0 }) {
		ch.set = nil // a view doesn't show it unchanged
	}
	v := w.visit(f, r, ch)
	v.writes = append(v.writes, write)
	if r.Kind == string(policy.KindView) && r.Triggers&ch.events != 0 {
		// A trigger or a rule may do anything instead.
		write = policy.Write{Target: write.Target, Inserts: true, Updates: true, Deletes: true}
	}
	for _, oid := range r.Beneath {
		if next := f.byOID[oid]; next != nil && r.Kind == string(policy.KindView) {
			w.write(f, next, r.passOn(write, next), seen)
		} else {
			w.write(f, next, write, seen)
		}
	}
}

// visit notes a change, and follows the foreign keys that it sets off.
func (w *walk) visit(f family, r *Relation, ch change) *visit {
	v := w.visits[r.OID]
	if v == nil {
		v = &visit{Relation: r, change: change{set: []string{}}}
		w.visits[r.OID], w.order = v, append(w.order, v)
	}
	if !v.widen(ch) {
		return v
	}
	for _, key := range r.Referrers {
		next := v.through(key)
		if child := f.byOID[key.Table]; next.events != 0 && child != nil {
			reached := w.cascade(f, child, next)
			reached.cascades = append(reached.cascades, link{r.OID, key})
		}
	}
	return v
}

func (w *walk) cascade(f family, r *Relation, ch change) *visit {
	v := w.visit(f, r, ch)
	for _, oid := range r.Beneath {
		if partition := f.byOID[oid]; partition != nil && r.Partitioned() {
			w.cascade(f, partition, ch)
		}
	}
	return v
}

// widen reports whether the change adds to what was known.
func (v *visit) widen(ch change) bool {
	before := v.change
	if v.Parent != 0 && ch.events&updates != 0 {
		// A row moves to another partition by a delete and an insert.
		ch.events |= deletes | inserts
	}
	if v.events |= ch.events; ch.events&updates != 0 && ch.set == nil {
		v.set = nil
	}
	for _, column := range ch.set {
		if v.set != nil && !slices.Contains(v.set, column) {
			v.set = append(v.set, column)
		}
	}
	return v.events != before.events || len(v.set) != len(before.set) || (v.set == nil) != (before.set == nil)
}

// through is the change that a foreign key makes of this one.
func (v *visit) through(key foreignKey) (next change) {
	setsKey := v.set == nil || slices.ContainsFunc(v.ColumnsNamed(key.Referenced), func(c Column) bool { return c.Generated || slices.Contains(v.set, c.Name) })
	deleted := v.events&deletes != 0
	if deleted && key.OnDelete == "c" {
		next.events |= deletes
	}
	if deleted && key.OnDelete != "c" && acts(key.OnDelete) || v.events&updates != 0 && setsKey && acts(key.OnUpdate) {
		next.events, next.set = next.events|updates, key.Columns
	}
	return next
}
