package rowfilter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// Catalog is what Bind needs of one.
type Catalog struct {
	Grammar syntax.Grammar
	Lookup  lineage.Lookup
	// Nest gives the edits for the relations that a condition's subqueries read.
	Nest func(*syntax.Statement, *usage.Usage) ([]syntax.Edit, error)
}

// A binder places the names of one condition, as `SELECT FROM table WHERE condition`.
type binder struct {
	statement *syntax.Statement
	table     lineage.Name
	columns   []string
	edits     []syntax.Edit
	// scope has the names that are left to Postgres, as the items of a select list.
	scope []string
	// fragile is a column of the row that a subquery names without its table.
	fragile string
}

// Bind leaves no name that the statement around the filter could supply. fragile is a
// column that would get another meaning if a table in a subquery gained one of its name.
func (c Condition) Bind(table lineage.Name, catalog Catalog) (_ Filter, fragile string, _ error) {
	prefix := "SELECT FROM " + sqlquote.Identifier(table.Schema, table.Name) + " WHERE "
	// As with row security, the OR keeps Postgres from making a join of a subquery. No
	// hidden row then leaves its scan.
	statement, err := catalog.Grammar.Parse(prefix + "((" + c.Text + "\n) OR false)")
	if err != nil {
		return Filter{}, "", err
	}
	u := usage.Of(statement)
	u.Relations = u.Relations[1:]
	for _, r := range u.Relations {
		if name, columns := catalog.Lookup(lineage.Name{Schema: r.Node.Schemaname, Name: r.Node.Relname}); columns == nil {
			return Filter{}, "", fmt.Errorf("it reads `%s.%s`, which doesn't exist", name.Schema, name.Name)
		}
	}
	b := binder{statement: statement, table: table}
	_, b.columns = catalog.Lookup(table)
	if err := b.place(catalog.Lookup); err != nil {
		return Filter{}, "", err
	}
	nested, err := catalog.Nest(statement, u)
	if err != nil {
		return Filter{}, "", err
	}
	attributes, _, err := attributeEdits(statement)
	text := strings.TrimPrefix(statement.Edit(slices.Concat(b.edits, nested, attributes)).String(), prefix)
	if b.scope != nil {
		text = "(SELECT " + text + " FROM (SELECT " + strings.Join(b.scope, ", ") + ") AS gatehouse_names)"
	}
	return Filter{text, itemNames(statement.Tree.GetSelectStmt().WhereClause)}, b.fragile, err
}

func (b *binder) place(lookup lineage.Lookup) error {
	trace, ok := lineage.Follow(b.statement.Tree, lookup, false)
	if !ok {
		return errors.New("it is too large to follow")
	}
	query, placed := b.statement.Tree.GetSelectStmt(), map[*pg.ColumnRef]bool{}
	b.enclose(trace.Unsure, placed)
	for _, read := range trace.Reads {
		if read.Mention != query.FromClause[0].GetRangeVar() || read.Ref == nil || placed[read.Ref] {
			continue
		}
		_, qualifier, name := lineage.Parts(read.Ref)
		var text string
		switch {
		case slices.Contains(b.columns, read.Column):
			if text = mark + name + mark; qualifier == "" && inSubquery(query.WhereClause, read.Ref, false) {
				b.fragile = name
			}
		case read.Column == lineage.All && (qualifier == "" || name == ""):
			text = "(ROW(" + mark + strings.Join(b.columns, mark+", "+mark) + mark + ")::" + sqlquote.Identifier(b.table.Schema, b.table.Name) + ")"
		default:
			return b.unknown(read.Ref)
		}
		placed[read.Ref] = true
		b.edits = append(b.edits, syntax.Edit{Start: int(read.Ref.Location), End: b.statement.NameEnd(read.Ref.Location), Text: text})
	}
	if i := slices.IndexFunc(trace.Unknown, func(ref *pg.ColumnRef) bool { return !placed[ref] }); i >= 0 {
		return b.unknown(trace.Unknown[i])
	}
	return nil
}

// enclose takes names that may be columns of a function. If one is not, Postgres finds it
// next in the scope: as the row's column, or else twice, which is an error.
func (b *binder) enclose(refs []*pg.ColumnRef, placed map[*pg.ColumnRef]bool) {
	for _, ref := range refs {
		_, _, name := lineage.Parts(ref)
		as := " AS " + sqlquote.Identifier(name)
		item := "NULL" + as + ", NULL" + as
		if slices.Contains(b.columns, name) {
			item = mark + name + mark + as
		}
		if placed[ref] = true; !slices.Contains(b.scope, item) {
			b.scope = append(b.scope, item)
		}
	}
}

func (b *binder) unknown(ref *pg.ColumnRef) error {
	return fmt.Errorf("`%s` is no ordinary column of `%s`, nor of a table in a subquery", b.statement.Text[ref.Location:b.statement.NameEnd(ref.Location)], b.table.Name)
}

// inSubquery reports whether a reference is inside one that has a FROM.
func inSubquery(message proto.Message, ref *pg.ColumnRef, inside bool) (found bool) {
	if message == proto.Message(ref) {
		return inside
	}
	query, _ := message.(*pg.SelectStmt)
	syntax.Children(message, func(child proto.Message) {
		found = found || inSubquery(child, ref, inside || len(query.GetFromClause()) > 0)
	})
	return found
}

func itemNames(message proto.Message) (names []string) {
	switch n := message.(type) {
	case *pg.Alias:
		return []string{n.Aliasname}
	case *pg.RangeVar:
		names = []string{n.Relname}
	case *pg.FuncCall:
		names = []string{n.Funcname[len(n.Funcname)-1].GetString_().GetSval()}
	}
	syntax.Children(message, func(child proto.Message) { names = append(names, itemNames(child)...) })
	return names
}
