package preview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// newRows is the CTE of the rows that an INSERT proposes. Its columns have
// names of ours, so that an index's expressions can only mean the table's.
const newRows = "gatehouse_new"

// insertColumns returns at most width columns.
func (b *builder) insertColumns(named []*pg.Node, width int) (columns []Column) {
	for _, node := range named {
		if len(node.GetResTarget().Indirection) > 0 {
			b.unknown = "it inserts into a part of a column"
		}
		columns = append(columns, b.column(node.GetResTarget().Name))
	}
	if len(named) == 0 {
		columns = b.table.Columns
	}
	return columns[:min(width, len(columns))]
}

// outputs has the expression of each result column, or nil if a star hides them.
func outputs(query *pg.SelectStmt) (values []*pg.Node) {
	for query.Larg != nil {
		query = query.Larg
	}
	if len(query.ValuesLists) > 0 {
		return query.ValuesLists[0].GetList().GetItems()
	}
	for _, node := range query.TargetList {
		value := node.GetResTarget().Val
		parts := slices.Concat(value.GetColumnRef().GetFields(), value.GetAIndirection().GetIndirection())
		if len(parts) > 0 && parts[len(parts)-1].GetAStar() != nil {
			return nil
		}
		values = append(values, value)
	}
	return values
}

func (b *builder) insert(insert *pg.InsertStmt) {
	br := branch{action: inserts, from: newRows, where: "true", values: map[string]string{}}
	// proposed has the SQL for each column's value in a new row.
	proposed := map[string]string{}
	for _, c := range b.table.Columns {
		proposed[c.Name] = "NULL::" + c.Type
		if c.Default != "" && !c.Generated && !strings.Contains(c.Default, "nextval(") {
			proposed[c.Name] = "(" + c.Default + ")::" + c.Type
		}
	}
	if source := insert.SelectStmt.GetSelectStmt(); source == nil {
		b.sources(insert.WithClause)
		for _, c := range b.table.Columns {
			br.values[c.Name] = c.defaultLabel()
		}
		b.newRows = newRows + " AS (SELECT)"
	} else {
		b.sources(insert.WithClause, slices.Concat(source.FromClause, source.GetWithClause().GetCtes())...)
		b.propose(insert, &br, proposed)
	}
	if insert.OnConflictClause != nil {
		b.upsert(insert.OnConflictClause, &br, proposed)
	}
	b.add(br, nil)
}

func (b *builder) propose(insert *pg.InsertStmt, br *branch, proposed map[string]string) {
	source := insert.SelectStmt.GetSelectStmt()
	values := outputs(source)
	columns := b.insertColumns(insert.Cols, cmp.Or(len(values), len(insert.Cols), len(b.table.Columns)))
	plain := len(source.ValuesLists) == 0 && source.Larg == nil && values != nil
	allFromData := !plain && b.fromData(insert.SelectStmt)
	width, defaults := len(columns), b.castValues(source, columns)
	for i, c := range columns {
		value := newRows + "." + position(i) + "::" + c.Type
		br.values[c.Name] = value + "::text"
		if allFromData || plain && b.fromData(values[i]) {
			br.witnessed = append(br.witnessed, value)
		}
		if defaults {
			choice := fmt.Sprintf("CASE substr(%s.%s, %d, 1) WHEN 'd' THEN ", newRows, position(len(columns)), i+1)
			br.values[c.Name] = choice + c.defaultLabel() + " ELSE " + value + "::text END"
			value, width = choice+proposed[c.Name]+" ELSE "+value+" END", len(columns)+1
		}
		proposed[c.Name] = value
	}
	b.newRows = newRows + " (" + positions(width) + ") AS (" + b.print(source) + ")"
}

// castValues types each value of a VALUES on its own, as INSERT does. If any is
// DEFAULT, each row gets one more column, with a "d" at those positions.
func (b *builder) castValues(source *pg.SelectStmt, columns []Column) (defaults bool) {
	marks := make([][]byte, len(source.ValuesLists))
	for i, c := range columns {
		cast := b.cast(c)
		for n, row := range source.ValuesLists {
			items, mark := row.GetList().GetItems(), byte('-')
			if i >= len(items) {
				continue
			}
			if items[i].GetSetToDefault() != nil {
				items[i], mark, defaults = &pg.Node{Node: &pg.Node_AConst{AConst: &pg.A_Const{Isnull: true}}}, 'd', true
			} else {
				items[i] = cast(items[i])
			}
			marks[n] = append(marks[n], mark)
		}
	}
	if defaults {
		for n, row := range source.ValuesLists {
			row.GetList().Items = append(row.GetList().Items, pg.MakeAConstStrNode(string(marks[n]), 0))
		}
	}
	return defaults
}

// upsert takes the conflicting rows out of inserted, and adds their update.
func (b *builder) upsert(conflict *pg.OnConflictClause, inserted *branch, proposed map[string]string) {
	fields := make([]string, len(b.table.Columns))
	for i, c := range b.table.Columns {
		fields[i] = proposed[c.Name] + " AS " + sqlquote.Identifier(c.Name)
	}
	excluded := "(SELECT " + list(fields) + ") AS "
	ofNew := func(expression string) string { return "(SELECT " + expression + " FROM " + excluded + b.alias + ")" }
	for _, index := range b.arbiters(conflict.Infer) {
		var match []string
		if index.Predicate != "" {
			match = append(match, "("+index.Predicate+")", ofNew(index.Predicate))
		}
		for _, expression := range index.Expressions {
			match = append(match, "("+expression+") = "+ofNew(expression))
			if slices.ContainsFunc(b.table.Columns, func(c Column) bool { return c.Generated && strings.Contains(expression, c.Name) }) {
				b.unknown = "its conflicts depend on a generated column"
			}
		}
		on := strings.Join(match, " AND ")
		inserted.where += " AND " + none(b.targetItem(), on)
		if conflict.Action == pg.OnConflictAction_ONCONFLICT_UPDATE {
			// excluded may hold the time, or a default that changes by itself.
			b.steadySources = false
			b.add(branch{
				action: updates, where: b.expression(conflict.WhereClause), witnessed: inserted.witnessed,
				from: newRows + " JOIN " + b.targetItem() + " ON " + on + ", LATERAL " + excluded + "excluded",
			}, conflict.TargetList)
		}
	}
}

func (b *builder) arbiters(infer *pg.InferClause) []Unique {
	if slices.ContainsFunc(b.table.Uniques, func(u Unique) bool { return u.NullsEqual }) {
		b.unknown = "the table has a key whose nulls conflict"
	}
	if len(infer.GetIndexElems()) == 0 {
		if !b.table.Stored {
			b.unknown = "the keys beneath its target are not known"
		}
		return slices.DeleteFunc(slices.Clone(b.table.Uniques), func(u Unique) bool { return infer != nil && u.Name != infer.Conname })
	}
	// No index has more, and each repeats the new row's text.
	const maxKeyColumns = 32
	if len(infer.IndexElems) > maxKeyColumns {
		b.unknown = "its conflict target repeats columns"
		return nil
	}
	var index Unique
	// A WHERE that no partial index needs has no effect.
	if infer.WhereClause != nil && slices.ContainsFunc(b.table.Uniques, func(u Unique) bool { return u.Predicate != "" }) {
		index.Predicate = b.expression(infer.WhereClause)
	}
	for _, node := range infer.IndexElems {
		if element := node.GetIndexElem(); element.Expr != nil {
			index.Expressions = append(index.Expressions, b.expression(element.Expr))
		} else {
			index.Expressions = append(index.Expressions, sqlquote.Identifier(element.Name))
		}
	}
	return []Unique{index}
}
