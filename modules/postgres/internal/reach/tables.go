package reach

import (
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy"
)

// add makes tables of the relations that a walk has visited.
func (r *Reach) add(w walk) {
	tables := map[uint32]*Table{}
	var found []*Table
	tableOf := func(oid uint32) *Table {
		v := w.visits[oid]
		for w.visits[v.Parent] != nil {
			v = w.visits[v.Parent]
		}
		if tables[v.OID] == nil {
			tables[v.OID] = &Table{Relation: v.Relation}
			found = append(found, tables[v.OID])
		}
		return tables[v.OID]
	}
	for _, v := range w.order {
		fires := v.Triggers&v.events != 0
		r.Relations, r.Version = append(r.Relations, v.OID), r.Version+v.Version
		r.Triggers, r.Numbers = r.Triggers || fires, r.Numbers || slices.ContainsFunc(v.writes, v.drawsNumbers)
		r.Open = r.Open || fires || v.Functions&v.events != 0 || v.Functions&inserts != 0 && slices.ContainsFunc(v.writes, setsDefault)
		r.Foreign = r.Foreign || v.Kind == string(policy.KindForeignTable)
	}
	for _, v := range w.order {
		if v.Kind != string(policy.KindTable) && !v.Partitioned() {
			continue
		}
		t := tableOf(v.OID)
		if t.FiresTriggers = t.FiresTriggers || r.Open && v.Triggers != 0; !v.Partitioned() {
			t.Stores = append(t.Stores, v.OID)
		}
		for _, write := range v.writes {
			t.addWrite(write)
		}
		for _, l := range v.cascades {
			t.addCascade(Cascade{tableOf(l.from), l.key.Columns, l.key.Referenced})
		}
	}
	r.sort(found)
}

func setsDefault(write policy.Write) bool {
	return slices.Contains(slices.Collect(maps.Values(write.Set)), policy.ByDefault)
}

func (r *Relation) drawsNumbers(write policy.Write) bool {
	return slices.ContainsFunc(r.Columns, func(c Column) bool {
		variation, given := write.Inserted[c.Name]
		byDefault := write.Inserts && (!given || variation >= policy.ByDefault) || write.Set[c.Name] >= policy.ByDefault
		return byDefault && (c.Identity != "" || strings.Contains(c.Default, "nextval("))
	})
}

func (t *Table) addWrite(write policy.Write) {
	own := &t.Write
	if own.Target == (policy.Name{}) {
		own.Target, own.Inserted, own.Set = write.Target, map[string]policy.Variation{}, map[string]policy.Variation{}
	}
	if own.Inserts && write.Inserts {
		// What only one of two inserts names, the other leaves to its default.
		for _, c := range t.Columns {
			_, first := own.Inserted[c.Name]
			if _, second := write.Inserted[c.Name]; first != second {
				own.Inserted[c.Name] = max(own.Inserted[c.Name], policy.ByDefault)
			}
		}
	}
	own.Opaque = own.Opaque || write.Opaque
	own.Inserts, own.Updates, own.Deletes = own.Inserts || write.Inserts, own.Updates || write.Updates, own.Deletes || write.Deletes
	for column, variation := range write.Inserted {
		own.Inserted[column] = max(own.Inserted[column], variation)
	}
	for column, variation := range write.Set {
		own.Set[column] = max(own.Set[column], variation)
	}
}

// addCascade counts a foreign key once, though each partition has a copy of it.
func (t *Table) addCascade(c Cascade) {
	if !slices.ContainsFunc(t.Cascades, func(known Cascade) bool { return known.From == c.From && slices.Equal(known.Columns, c.Columns) }) {
		t.Cascades = append(t.Cascades, c)
	}
}

func (r *Reach) sort(tables []*Table) {
	placed := map[*Table]bool{}
	var place func(*Table)
	place = func(t *Table) {
		if placed[t] {
			return
		}
		placed[t] = true
		for _, c := range t.Cascades {
			place(c.From)
		}
		r.Tables = append(r.Tables, t)
	}
	for _, t := range tables {
		place(t)
	}
}

// findReturned takes a view's columns for those of a table beneath it if they have the
// names and types of its key. A wrong guess only costs time: the rows are then searched for.
func (r *Reach) findReturned(target *Relation) {
	for _, t := range r.Tables {
		if t.Write.Target != target.QualifiedName() || !t.MaySelect {
			continue
		}
		key := []Column{Place()}
		if len(t.Key) > 0 {
			key = t.ColumnsNamed(t.Key)
		}
		if t.OID == target.OID || !slices.ContainsFunc(key, func(c Column) bool {
			i := target.Position(c.Name)
			return i < 0 || target.Columns[i].Type != c.Type
		}) {
			r.Returned, r.ReturnedKey = t, key
			return
		}
	}
}

// ColumnsNamed takes names that the relation has.
func (r *Relation) ColumnsNamed(names []string) []Column {
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i] = r.Columns[r.Position(name)]
	}
	return columns
}

// Names returns those of columns.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}
