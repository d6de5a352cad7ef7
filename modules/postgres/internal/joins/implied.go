package joins

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/visible"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/words"
)

// shortestSubject is the fewest letters by which a part of a name stands for a table.
const shortestSubject = 3

// keys has the keys of one schema's tables. All its names are flat.
type keys struct {
	flat flatNames
	// declares says that the schema has a foreign key, so that a missing one means something.
	declares bool
	// byTable goes by each form of a table's name, and byColumn by that of the key itself.
	byTable, byColumn map[string]key
	// tableNames has those of byTable, sorted.
	tableNames []string
	// columns remembers columnNames.
	columns map[*visible.Table][]string
}

// A key is the column by which others refer to a table's rows.
type key struct {
	table  *visible.Table
	column *visible.Column
}

func newKeys(tables []*visible.Table, flat flatNames) *keys {
	k := &keys{flat: flat, byTable: map[string]key{}, byColumn: map[string]key{}, columns: make(map[*visible.Table][]string, len(tables))}
	var names []string
	for _, t := range tables {
		names, k.declares = append(names, flat.of(t.Name.Name)), k.declares || len(t.ForeignKeys) > 0
	}
	prefix := words.SharedPrefix(names)
	// Of two tables with one key, such as orders and order_lines, the shorter name owns it.
	for _, t := range slices.SortedStableFunc(slices.Values(tables), func(a, b *visible.Table) int { return cmp.Compare(len(a.Name.Name), len(b.Name.Name)) }) {
		name := flat.of(t.Name.Name)
		if !t.IsView() {
			k.add(t, slices.Concat(words.Singulars(name), words.Singulars(strings.TrimPrefix(name, prefix))))
		}
	}
	k.tableNames = slices.Sorted(maps.Keys(k.byTable))
	return k
}

func (k *keys) add(t *visible.Table, forms []string) {
	names := k.columnNames(t)
	i := keyOf(t, names, forms)
	if i < 0 || t.Columns[i].Withheld {
		return
	}
	own := key{t, &t.Columns[i]}
	for _, form := range forms {
		if _, taken := k.byTable[form]; !taken && form != "" {
			k.byTable[form] = own
		}
	}
	// A bare id or name is each table's own.
	if subject, _ := cutKeyEnding(names[i]); subject != "" && k.byColumn[names[i]].table == nil {
		k.byColumn[names[i]] = own
	}
}

// keyOf finds the primary key, or without one a column that is named as a key of this table would be.
func keyOf(t *visible.Table, names, forms []string) int {
	if len(t.PrimaryKey) > 0 {
		return slices.IndexFunc(t.Columns, func(c visible.Column) bool { return len(t.PrimaryKey) == 1 && c.Name == t.PrimaryKey[0] })
	}
	parts := words.Split(t.Name.Name)
	return slices.IndexFunc(names, func(name string) bool {
		subject, found := cutKeyEnding(name)
		switch {
		case !found || subject == "":
			return name == "id" || name == names[0] && found
		case slices.Contains(forms, subject):
			return true
		case len(parts) > 1:
			return name == names[0] && slices.Contains(words.Singulars(parts[len(parts)-1]), subject)
		}
		// An abbreviation, as in cust_id, or an initial.
		return (strings.HasSuffix(name, "id") || strings.HasSuffix(name, "key")) &&
			strings.HasPrefix(forms[len(forms)-1], subject) && (len(subject) == 1 || name == names[0])
	})
}

// columnNames are flat, and without the prefix that all have unless that is the table's name.
func (k *keys) columnNames(t *visible.Table) []string {
	names, known := k.columns[t]
	if known {
		return names
	}
	names = make([]string, len(t.Columns))
	k.columns[t] = names
	for i, c := range t.Columns {
		names[i] = k.flat.of(c.Name)
	}
	if prefix := words.SharedPrefix(names); prefix != "" && !slices.Contains(words.Singulars(k.flat.of(t.Name.Name)), prefix) {
		for i := range names {
			names[i] = strings.TrimPrefix(names[i], prefix)
		}
	}
	return names
}

func (k *keys) impliedBy(t *visible.Table) (joins []Join) {
	for i, name := range k.columnNames(t) {
		c, to := &t.Columns[i], k.meantBy(name, t.Columns[i].Name)
		if to.table == nil || to.table == t || c.Withheld {
			continue
		}
		// A table can have a key of its own, and another that it shares.
		if same := to.table.Column(c.Name); same != nil && !same.Withheld {
			to.column = same
		} else if strings.HasSuffix(name, "name") && !strings.HasSuffix(k.flat.of(to.column.Name), "name") {
			continue
		}
		// A number that is named after a table, and not as a key, is more often a count or a sum.
		if _, marked := cutKeyEnding(name); (marked || familyOf(c.BaseType) != "number") && comparableTypes(c.BaseType, to.column.BaseType) {
			joins = append(joins, Join{Columns: []string{c.Name}, To: to.table, References: []string{to.column.Name}, Implied: true})
		}
	}
	return joins
}

// meantBy finds the key that a column's name points to, which it takes flat and as written. Where
// a schema declares foreign keys, only the plainest of names does, such as customer_id.
func (k *keys) meantBy(name, written string) key {
	subject, marked := cutKeyEnding(name)
	if to, ok := k.byTable[subject]; ok && marked && (!k.declares || strings.HasSuffix(name, "id")) {
		return to
	} else if k.declares {
		return key{}
	} else if to, ok := k.byColumn[name]; ok {
		return to
	}
	// A role may come first, as in billing_address_id.
	for start := 0; start+shortestSubject < len(subject); start++ {
		if to, ok := k.byTable[subject[start:]]; ok && (marked || start == 0 || slices.Contains(words.Split(written), subject[start:])) {
			return to
		}
	}
	if at, _ := slices.BinarySearch(k.tableNames, subject); marked && len(subject) >= shortestSubject && at < len(k.tableNames) &&
		strings.HasPrefix(k.tableNames[at], subject) {
		return k.byTable[k.tableNames[at]]
	}
	return key{}
}
