package mask

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
)

// names is every name by which a tree could reach a column. It ignores scopes,
// so that leaving a relation unmasked never rests on resolving a name rightly.
type names struct {
	words map[string]bool
	// fields has what follows each name before a dot. A star is empty.
	fields map[string]map[string]bool
	// bare has the references of one word, which may be whole rows.
	bare map[string]bool
	// wide says that columns are reached without being named.
	wide bool
	// scoped says that it has a GROUP BY, a system column or `schema.table.column`.
	scoped bool
	// foreignKey is a REFERENCES that names no columns.
	foreignKey bool
	samples    map[*pg.RangeVar]*pg.RangeTableSample
	// carried has the references whose value an expression passes on, and the field
	// that is then taken from it, if one is.
	carried map[*pg.ColumnRef]string
	// selectsField says that a field may be taken from a value, as in (x).f or by
	// unnest in FROM.
	selectsField bool
}

func namesIn(tree *pg.Node) *names {
	n := &names{words: map[string]bool{}, fields: map[string]map[string]bool{}, bare: map[string]bool{}, carried: map[*pg.ColumnRef]string{}}
	n.visit(tree)
	return n
}

func (n *names) visit(message proto.Message) {
	switch m := message.(type) {
	case *pg.Node:
		n.findCarried(m)
	case *pg.ColumnRef:
		schema, table, column := lineage.Parts(m)
		n.scoped = n.scoped || schema != "" || lineage.IsSystemColumn(column)
		switch n.words[column] = true; {
		case table == "":
			n.bare[column] = true
		case n.fields[table] == nil:
			n.fields[table] = map[string]bool{column: true}
		default:
			n.fields[table][column] = true
		}
		return
	case *pg.RangeVar:
		n.wide = n.wide || len(m.GetAlias().GetColnames()) > 0
		return
	case *pg.SelectStmt:
		n.scoped = n.scoped || len(m.GroupClause) > 0
	case *pg.JoinExpr:
		n.wide = n.wide || m.IsNatural || m.Alias != nil
		n.add(m.UsingClause)
	case *pg.RangeFunction:
		n.selectsField = true
	case *pg.RangeTableSample:
		if n.samples == nil {
			n.samples = map[*pg.RangeVar]*pg.RangeTableSample{}
		}
		n.samples[m.Relation.GetRangeVar()] = m
	case *pg.IndexElem:
		n.words[m.Name] = true
	case *pg.PartitionElem:
		n.words[m.Name] = true
	case *pg.AlterTableCmd:
		n.words[m.Name] = true
	case *pg.Constraint:
		n.add(slices.Concat(m.Keys, m.PkAttrs, m.FkAttrs))
		n.foreignKey = n.foreignKey || m.Pktable != nil && len(m.PkAttrs) == 0
	}
	syntax.Children(message, n.visit)
}

func (n *names) add(list []*pg.Node) {
	for _, name := range list {
		n.words[name.GetString_().GetSval()] = true
	}
}

// touch reports whether the tree may reach a hidden column through an alias.
func (n *names) touch(shape *Shape, alias string) bool {
	if !shape.Masked() {
		return false
	}
	if n.wide || n.bare[""] || n.bare[alias] || shape.Filter != "" ||
		slices.ContainsFunc(shape.Columns, func(c Column) bool { return c.Hidden() && n.words[c.Name] }) {
		return true
	}
	// What is no column is a star, or a function of the whole row.
	for field := range n.fields[alias] {
		if shape.Column(field).Name == "" && (shape.IsView || !lineage.IsSystemColumn(field)) {
			return true
		}
	}
	return false
}

// mayName reports whether the tree may name a withheld column.
func (n *names) mayName(shape *Shape) bool {
	return slices.ContainsFunc(shape.Columns, func(c Column) bool { return c.Withheld != "" && (n.wide || n.words[c.Name]) })
}

func aliasOf(mention *pg.RangeVar) string {
	return cmp.Or(mention.GetAlias().GetAliasname(), mention.Relname)
}
