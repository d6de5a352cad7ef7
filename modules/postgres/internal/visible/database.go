package visible

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/catalog"
	"github.com/gatehouse/gatehouse/policy"
)

// A Database is all that shows of one. Nobody may change it.
type Database struct {
	// Tables has those on the search path first, in its order, and then goes by name.
	Tables []*Table
	// Path is the search path.
	Path []string

	byName map[policy.Name]*Table
	// byLowerName goes by a name without its schema, in lower case.
	byLowerName map[string][]*Table
}

// Of applies a policy to an overview.
func Of(o *catalog.Overview, p *policy.Policy) *Database {
	db := &Database{Path: o.Server.Path, byName: make(map[policy.Name]*Table, len(o.Details)), byLowerName: make(map[string][]*Table, len(o.Details))}
	for _, r := range o.Tables() {
		name := policy.Name{Schema: r.Schema, Name: r.Name}
		if details, level := o.Details[name], p.Level(o.Catalog, name); details != nil && level != policy.Deny {
			t := newTable(r, details, p, o.Catalog)
			t.Level = level
			db.Tables, db.byName[name] = append(db.Tables, t), t
		}
	}
	filters := filterWording{db: db, policy: p, catalog: o.Catalog, shown: map[string]bool{}}
	for _, t := range db.Tables {
		t.RowFilter = filters.of(t)
		for name, table := range o.Details[t.Name].RowTypes {
			if c := t.Column(name); c != nil && db.byName[table] == nil {
				c.Type = UnnamedRowType(c.Type)
				c.BaseType = c.Type
			}
		}
		for _, key := range o.Details[t.Name].ForeignKeys {
			if target := db.byName[key.Table]; target != nil && t.hasAll(key.Columns) && target.hasAll(key.References) {
				t.ForeignKeys = append(t.ForeignKeys, key)
			}
		}
	}
	slices.SortFunc(db.Tables, func(a, b *Table) int { return o.Server.Compare(a.Name, b.Name) })
	for _, t := range db.Tables {
		lower := strings.ToLower(t.Name.Name)
		db.byLowerName[lower] = append(db.byLowerName[lower], t)
	}
	return db
}

// UnnamedRowType stands for a type that has the name of a table which doesn't show.
func UnnamedRowType(sqlType string) string {
	if strings.HasSuffix(sqlType, "[]") {
		return "record[]"
	}
	return "record"
}

func newTable(r *policy.Relation, d *catalog.Details, p *policy.Policy, c *policy.Catalog) *Table {
	t := &Table{Name: d.Name, OID: d.OID, Kind: r.Kind, Partition: d.Partition, Comment: d.Comment, Columns: make([]Column, 0, len(r.Columns))}
	if p.ScopesTenant() {
		t.TenantColumn = p.TenantColumn(c, t.Name)
	}
	masks := p.Masks(c, t.Name)
	note, notes := p.Notes(c, t.Name)
	t.Note = note
	for i, name := range r.Columns {
		if d.Readable != nil && !slices.Contains(d.Readable, name) {
			continue
		}
		column := Column{
			Name: name, Type: r.Types[i], BaseType: r.BaseTypes[i], Comment: d.Comments[name], Note: notes[name], Enum: d.Enums[name],
			Required: slices.Contains(d.Required, name), Defaulted: slices.Contains(d.Defaulted, name), Generated: slices.Contains(d.Generated, name),
		}
		// The rest of the policy's words can name a denied table.
		switch mask := masks[name]; {
		case IsWithheld(mask):
			column.Withheld = true
		case strings.HasPrefix(mask, "from "):
			column.Mask = "from a masked column"
		default:
			column.Mask = mask
		}
		t.Columns = append(t.Columns, column)
	}
	for _, key := range d.UniqueKeys {
		switch {
		case !t.hasAll(key.Columns):
		case key.Primary:
			t.PrimaryKey = key.Columns
		case !slices.ContainsFunc(t.UniqueKeys, func(other []string) bool { return slices.Equal(other, key.Columns) }):
			t.UniqueKeys = append(t.UniqueKeys, key.Columns)
		}
	}
	return t
}

// IsWithheld tests a value of policy.Policy.Masks.
func IsWithheld(mask string) bool { return strings.HasPrefix(mask, "withheld:") }
