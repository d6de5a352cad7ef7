package preview

import (
	"cmp"
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

type action string

const (
	inserts action = "insert"
	updates action = "update"
	deletes action = "delete"
)

// A branch is the rows that a write touches in one way.
type branch struct {
	action      action
	from, where string
	// values has the SQL for the text of each column that is given a value.
	values map[string]string
	// witnessed has the SQL of the values that must stay as they were shown.
	witnessed []string
	// identity is set if the FROM may yield a target row more than once.
	identity string
}

type builder struct {
	// version is the parser's. It prints no tree of another.
	version int32
	table   Table
	target  *pg.RangeVar
	// alias is what the statement calls its target, quoted.
	alias string

	// with is the statement's own WITH clause, and newRows a CTE of ours.
	with, newRows string
	steadySources bool
	branches      []branch
	unknown       string
}

func newBuilder(version int32, table Table, target *pg.RangeVar) *builder {
	return &builder{version: version, table: table, target: target, alias: sqlquote.Identifier(cmp.Or(target.GetAlias().GetAliasname(), target.Relname))}
}

// tableName has the schema, as a CTE may have the table's name.
func (b *builder) tableName() string {
	return sqlquote.Identifier(b.table.Schema, b.table.Name)
}

func (b *builder) targetItem() string {
	item := b.tableName()
	if !b.target.Inh {
		item = "ONLY " + item
	}
	if b.target.Alias != nil {
		item += " AS " + b.alias
	}
	return item
}

func (b *builder) column(name string) Column {
	i := slices.IndexFunc(b.table.Columns, func(c Column) bool { return c.Name == name })
	if i < 0 {
		b.unknown = "the column " + sqlquote.Identifier(name) + " was not found"
		return Column{Name: name, Type: "text"}
	}
	return b.table.Columns[i]
}

func (b *builder) sources(with *pg.WithClause, from ...*pg.Node) {
	b.steadySources = b.stable(from...) && b.stable(with.GetCtes()...)
	if with != nil {
		text := b.print(&pg.SelectStmt{WithClause: with})
		b.with = text[:max(0, len(text)-len("SELECT"))]
	}
}

func (b *builder) statement(tree *pg.Node) {
	switch n := tree.GetNode().(type) {
	case *pg.Node_InsertStmt:
		b.insert(n.InsertStmt)
	case *pg.Node_UpdateStmt:
		b.sources(n.UpdateStmt.WithClause, n.UpdateStmt.FromClause...)
		b.add(b.joined(updates, n.UpdateStmt.FromClause, n.UpdateStmt.WhereClause), n.UpdateStmt.TargetList)
	case *pg.Node_DeleteStmt:
		b.sources(n.DeleteStmt.WithClause, n.DeleteStmt.UsingClause...)
		b.add(b.joined(deletes, n.DeleteStmt.UsingClause, n.DeleteStmt.WhereClause), nil)
	case *pg.Node_MergeStmt:
		b.merge(n.MergeStmt)
	}
}

// joined has each target row once, however many rows of from match it.
func (b *builder) joined(a action, from []*pg.Node, where *pg.Node) branch {
	br := branch{action: a, from: b.targetItem(), where: b.expression(where)}
	switch {
	case len(from) == 0:
		return br
	case b.table.Stored:
		br.identity = b.alias + ".tableoid, " + b.alias + ".ctid"
	default:
		br.from = "(SELECT *, row_number() OVER () AS gatehouse_row FROM " + br.from + ") AS " + b.alias
		br.identity = b.alias + ".gatehouse_row"
	}
	br.from += ", " + b.fromList(from...)
	return br
}

// add completes a branch with a list of assignments.
func (b *builder) add(br branch, assignments []*pg.Node) {
	if br.values == nil {
		br.values = map[string]string{}
	}
	// parts has the new elements or fields of each column that is set in part.
	parts := map[string][]string{}
	for _, node := range assignments {
		set := node.GetResTarget()
		c, value := b.column(set.Name), set.Val
		multi := value.GetMultiAssignRef()
		if items := multi.GetSource().GetRowExpr().GetArgs(); multi != nil && int(multi.Colno) <= len(items) {
			value, multi = items[multi.Colno-1], nil
		}
		var text string
		switch {
		case value.GetSetToDefault() != nil:
			br.values[c.Name] = c.defaultLabel()
			continue
		case multi != nil:
			text = fmt.Sprintf("(SELECT %s FROM %s AS gatehouse_set (%s))",
				position(int(multi.Colno)-1), b.expression(multi.Source), positions(int(multi.Ncolumns)))
		default:
			text = b.expression(value)
		}
		if len(set.Indirection) > 0 {
			text += "::text"
			parts[c.Name] = append(parts[c.Name], text)
		} else {
			text += "::" + c.Type + "::text"
			br.values[c.Name] = text
		}
		if b.fromData(value) {
			br.witnessed = append(br.witnessed, text)
		}
	}
	for name, texts := range parts {
		br.values[name] = "'in part: ' || array_to_string(ARRAY[" + list(texts) + "], ', ', 'NULL')"
	}
	b.branches = append(b.branches, br)
}

func (b *builder) merge(merge *pg.MergeStmt) {
	b.sources(merge.WithClause, merge.SourceRelation)
	target, source, on := b.targetItem(), b.fromList(merge.SourceRelation), b.expression(merge.JoinCondition)
	// Each has the rows of its kind that no earlier WHEN has taken.
	left := map[pg.MergeMatchKind]*branch{
		pg.MergeMatchKind_MERGE_WHEN_MATCHED:               {from: target + ", " + source, where: on},
		pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_TARGET: {from: source, where: none(target, on)},
		pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_SOURCE: {from: target, where: none(source, on)},
	}
	// Each branch repeats the source and the conditions before it.
	const maxClauses = 32
	if len(merge.MergeWhenClauses) > maxClauses {
		b.unknown = fmt.Sprintf("it has more than %d WHEN clauses", maxClauses)
		return
	}
	for _, node := range merge.MergeWhenClauses {
		when := node.GetMergeWhenClause()
		rest, condition := left[when.MatchKind], b.expression(when.Condition)
		br := branch{from: rest.from, where: rest.where + " AND " + condition}
		rest.where += " AND " + condition + " IS NOT TRUE"
		switch when.CommandType {
		case pg.CmdType_CMD_UPDATE:
			br.action = updates
			b.add(br, when.TargetList)
		case pg.CmdType_CMD_DELETE:
			br.action = deletes
			b.add(br, nil)
		case pg.CmdType_CMD_INSERT:
			var assignments []*pg.Node
			for i, c := range b.insertColumns(when.TargetList, len(when.Values)) {
				assignments = append(assignments, pg.MakeResTargetNodeWithNameAndVal(c.Name, when.Values[i], 0))
			}
			br.action = inserts
			b.add(br, assignments)
		default:
		}
	}
	if len(b.branches) == 0 {
		b.add(branch{action: updates, from: target, where: "false"}, nil)
	}
}

func none(from, where string) string {
	return "NOT EXISTS (SELECT FROM " + from + " WHERE " + where + ")"
}
