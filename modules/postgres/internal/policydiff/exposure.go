package policydiff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/visible"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// others stands for the tables or columns that only a catalog could name.
const others = "*"

// profileChanges compares each profile with what it was, a new one with the base in force,
// and for whoever moves, the two that they move between.
func (p pair) profileChanges(senders []sender) (changes []*ProfileChange) {
	var moves []move
	if p.after != nil {
		for _, to := range p.after.Profiles {
			moves = append(moves, move{p.predecessor(to), to})
		}
	}
	moved := map[move][]Who{}
	for _, s := range senders {
		if m := p.moveOf(s); !s.Ended && m.from.name() != m.to.name() {
			if moved[m] = append(moved[m], s.Who); !slices.Contains(moves, m) {
				moves = append(moves, m)
			}
		}
	}
	for _, m := range moves {
		c := &ProfileChange{Place: p.place(m), Moved: append([]Who{}, moved[m]...), Clear: []ClearColumn{}, Writable: []string{}, Filters: []FilterChange{}, Settings: m.settings()}
		m.addTables(c)
		if len(c.Moved)+len(c.Clear)+len(c.Writable)+len(c.Filters)+len(c.Settings) > 0 {
			changes = append(changes, c)
		}
	}
	return changes
}

func (p pair) predecessor(of *Profile) *Profile {
	if p.before == nil {
		return nil
	}
	return p.before.Profiles[max(0, slices.IndexFunc(p.before.Profiles, func(old *Profile) bool { return old.name() == of.name() }))]
}

func (m move) settings() []SettingChange {
	changes := []SettingChange{}
	if m.from == nil || m.to == nil {
		return changes
	}
	was := m.from.Policy.Summary()
	for i, now := range m.to.Policy.Summary() {
		if now != was[i] {
			changes = append(changes, SettingChange{now.Key, was[i].Value, now.Value})
		}
	}
	return changes
}

// A finding is what changes in one table, without the table's name.
type finding struct {
	clear    []ClearColumn
	filter   FilterChange
	writable bool
}

// addTables leaves out a partition for which its parent speaks.
func (m move) addTables(c *ProfileChange) {
	tables, findings := m.tables(), map[policy.Name]finding{}
	for _, table := range tables {
		findings[nameOf(table)] = m.compare(table)
	}
	for _, table := range tables {
		f := findings[nameOf(table)]
		if slices.ContainsFunc(table.Parents, func(parent policy.Name) bool {
			return findings[parent].filter == f.filter && findings[parent].writable == f.writable && slices.Equal(findings[parent].clear, f.clear)
		}) {
			continue
		}
		name := strings.TrimPrefix(nameOf(table).String(), others+".")
		for _, column := range f.clear {
			c.Clear = append(c.Clear, ClearColumn{name, column.Column, column.Was})
		}
		if f.writable {
			c.Writable = append(c.Writable, name)
		}
		if f.filter.Table = name; f.filter.Change != "" {
			c.Filters = append(c.Filters, f.filter)
		}
	}
}

func nameOf(r *policy.Relation) policy.Name { return policy.Name{Schema: r.Schema, Name: r.Name} }

// tables are the database's, or without a catalog those that the two policies name.
func (m move) tables() (tables []*policy.Relation) {
	if m.to == nil {
		return nil
	} else if m.to.Catalog != nil {
		return m.to.Tables
	}
	names := append(m.to.Policy.NamedTables(), policy.Name{Schema: others, Name: others})
	if m.from != nil {
		names = append(names, m.from.Policy.NamedTables()...)
	}
	slices.SortFunc(names, func(a, b policy.Name) int { return cmp.Compare(a.String(), b.String()) })
	for _, name := range slices.Compact(names) {
		table := &policy.Relation{Schema: name.Schema, Name: name.Name, Columns: []string{others}}
		if m.from != nil {
			table.Columns = append(slices.Sorted(maps.Keys(m.from.Policy.Masks(m.from.Catalog, name))), others)
		}
		tables = append(tables, table)
	}
	return tables
}

func (m move) compare(table *policy.Relation) (f finding) {
	was, now := m.from.view(nameOf(table)), m.to.view(nameOf(table))
	f.writable = now.writable && !was.writable
	for _, column := range table.Columns {
		if hidden := was.hides(column); hidden != "" && now.hides(column) == "" {
			f.clear = append(f.clear, ClearColumn{Column: column, Was: hidden})
		}
	}
	switch {
	case !was.readable || !now.readable || was.filter == now.filter:
	case now.filter == "":
		f.filter = FilterChange{Change: "dropped", Was: was.filter}
	case was.filter == "":
		f.filter = FilterChange{Change: "added", Now: now.filter}
	default:
		f.filter = FilterChange{Change: "changed", Was: was.filter, Now: now.filter}
	}
	return f
}

// A view is what a profile shows of one table.
type view struct {
	readable, writable, textOnly bool
	masks                        map[string]string
	filter                       string
}

// view asks for a verdict, as more than its level can close a table, such as a function that a view calls.
func (p *Profile) view(name policy.Name) view {
	if p == nil {
		return view{}
	}
	v := p.Policy.Decide(p.Catalog, policy.Request{SQL: "SELECT 1 FROM " + sqlquote.Identifier(name.Schema, name.Name)})
	var conditions []string
	for _, f := range p.Policy.RowFilters(p.Catalog, name) {
		conditions = append(conditions, f.Condition)
	}
	slices.Sort(conditions)
	return view{
		readable: v.Allowed || v.Rule == policy.RuleTenantScope, textOnly: p.Catalog == nil,
		writable: p.Policy.Level(p.Catalog, name) == policy.ReadWrite,
		masks:    p.Policy.Masks(p.Catalog, name), filter: strings.Join(conditions, "; "),
	}
}

// hides says how, and is empty for a column that is given as it is.
func (v view) hides(column string) string {
	mask := v.masks[column]
	switch {
	case !v.readable:
		return "denied"
	case mask != "" && v.textOnly:
		return "masked"
	case visible.IsWithheld(mask):
		return "withheld"
	case strings.HasPrefix(mask, "from "):
		return "masked " + mask
	}
	return mask
}
