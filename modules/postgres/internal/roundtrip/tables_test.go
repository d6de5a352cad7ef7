package roundtrip

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/policy"
)

// A row has its values by column, each quoted or else NULL.
type row struct {
	// place is where this version of it is stored.
	place  string
	values map[string]string
}

func spell(value *string) string {
	if value == nil {
		return "NULL"
	}
	return strconv.Quote(*value)
}

// A dump has all rows of each table, with those of its partitions.
type dump map[string][]row

// A blind says which columns to leave out. The table is nil for feed and log, and the
// column for those and for an heir's own.
type blind func(*table, *column) bool

func nothing(*table, *column) bool { return false }

func stamps(t *table, c *column) bool { return c == t.stamp || c == t.version }

func qualified(name string) string { return policy.Name{Schema: "public", Name: name}.String() }

// find takes the name of a table, a partition or an heir. It also returns where a dump has its rows.
func (s *schema) find(name string) (_ *table, dumped string) {
	for _, t := range s.tables {
		if name == qualified(t.heir) {
			return t, name
		} else if name == qualified(t.name) || slices.ContainsFunc(t.partitions, func(p string) bool { return name == qualified(p) }) {
			return t, qualified(t.name)
		}
	}
	return nil, name
}

// hides reports whether a blind leaves a column out. Nobody can foretell a log's numbers and times.
func (s *schema) hides(b blind, table, name string) bool {
	t, _ := s.find(table)
	if t == nil {
		return table == qualified("log") && name != "what"
	}
	i := slices.IndexFunc(t.columns, func(c *column) bool { return c.name == name })
	return i >= 0 && b(t, t.columns[i])
}

// A bag counts rows, each spelled with its table. It has no zeros.
type bag map[string]int

func (s *schema) bag(d dump, b blind) bag {
	counts := bag{}
	for table, rows := range d {
		for _, r := range rows {
			text := table
			for _, name := range slices.Sorted(maps.Keys(r.values)) {
				if !s.hides(b, table, name) {
					text += " " + name + "=" + r.values[name]
				}
			}
			counts[text]++
		}
	}
	return counts
}

func (b bag) minus(other bag) bag {
	rest := maps.Clone(b)
	for text, n := range other {
		if rest[text] -= n; rest[text] == 0 {
			delete(rest, text)
		}
	}
	return rest
}

func (b bag) contains(other bag) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(b.minus(other))), func(n int) bool { return n < 0 })
}

func (b bag) String() string {
	var text strings.Builder
	for _, r := range slices.Sorted(maps.Keys(b)) {
		fmt.Fprintf(&text, "\n%+d %s", b[r], r)
	}
	return text.String()
}

// without has the versions of rows that another dump lacks, even if it has their values.
func (d dump) without(other dump) dump {
	rest := dump{}
	for table, rows := range d {
		for _, r := range rows {
			if !slices.ContainsFunc(other[table], func(o row) bool { return o.place == r.place }) {
				rest[table] = append(rest[table], r)
			}
		}
	}
	return rest
}

func (d dump) rewrites(other dump) bool { return len(d.without(other))+len(other.without(d)) > 0 }
