package mask

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// hidden names a hidden column that a read takes in, if there is one.
func (r *rewriter) hidden(read lineage.Read) string {
	shape := r.shapes[read.Mention]
	if shape == nil {
		return ""
	}
	for _, c := range shape.Columns {
		if c.Hidden() && (read.Column == c.Name || read.Column == lineage.All) {
			return shape.String() + "." + c.Name
		}
	}
	return ""
}

// writes handles each write's target, which can't become a subquery.
func (r *rewriter) writes() error {
	for _, write := range r.trace.Returns {
		shape := r.shapes[write.Target]
		if shape == nil {
			continue
		}
		if shape.Filter != "" {
			return fmt.Errorf("it writes to the view `%s`, whose rows depend on the masked column `%s`; write to the table instead", shape, shape.Filter)
		} else if write.Constraint {
			return fmt.Errorf("`%s` has masks, and a constraint may cover a masked column; name the columns instead, as in ON CONFLICT (id)", shape)
		}
		for _, read := range r.reads[write.Target] {
			if column := r.hidden(read); column != "" && !read.Returned {
				return fmt.Errorf("it reads the masked column `%s` of the table that it writes to, which only RETURNING may do. "+
					"Use other columns in conditions, values and ON CONFLICT, or pick the rows in a subquery, as in WHERE id IN (SELECT id FROM …)", column)
			} else if c := shape.Column(read.Column); c.Origin != "" && read.Ref != nil {
				return fmt.Errorf("`%s.%s` shows the masked column `%s`, and can't be masked in a write to the view; read it with SELECT afterwards", shape, c.Name, c.Origin)
			}
		}
		if err := r.returning(write, shape); err != nil {
			return err
		}
		r.keyed = r.keyed || shape.Keyed()
	}
	for _, read := range r.trace.Stored {
		if column := r.hidden(read); column != "" && !read.Filters {
			return fmt.Errorf("it would store the mask of `%s` as if it were data; leave that column out of the values that it writes", column)
		}
	}
	return nil
}

// returning moves each item that may reach a hidden column into a subquery, where
// a masked row has the target's name. The item keeps its own name.
func (r *rewriter) returning(write lineage.Return, shape *Shape) error {
	alias := quote(aliasOf(write.Target))
	masked := shape.list(func(c Column) string { return shape.Stored(alias, c.Name) })
	// `schema.table.column` would reach past the masked row.
	r.replaced[write.Target] = true
	for _, node := range write.List {
		item, names := node.GetResTarget(), namesIn(node)
		start, end := int(item.Location), r.statement.ItemEnd(item.Location)
		for _, row := range []string{"old", "new"} {
			// From Postgres 18 on, these are the target's real row.
			if (names.bare[row] && shape.Column(row).Name == "" || names.fields[row] != nil) && !slices.Contains(write.Star, row) {
				return fmt.Errorf("RETURNING can't use `%s` on `%s`, which has masks; name the table instead", row, shape)
			}
		}
		ref, table, column := item.Val.GetColumnRef(), "", ""
		if ref != nil {
			_, table, column = lineage.Parts(ref)
		} else if ref = r.expandedRow(item.Val, write.Target); ref != nil {
			table = aliasOf(write.Target)
		}
		switch isStar := ref != nil && column == ""; {
		case isStar && table == "":
			if slices.Contains(write.Star, "") {
				return fmt.Errorf("RETURNING * can't be masked on `%s` beside a join; name the columns, or write `%s.*`", shape, aliasOf(write.Target))
			}
			lists := make([]string, len(write.Star))
			for i, name := range write.Star {
				if lists[i] = quote(name) + ".*"; name == aliasOf(write.Target) {
					lists[i] = masked
				}
			}
			r.edit(start, end, " "+strings.Join(lists, ", "))
		case isStar && table == aliasOf(write.Target):
			r.edit(start, end, " "+masked)
			r.spread[ref] = true
		case !isStar && names.touch(shape, write.Target):
			r.insert(start, "(SELECT ")
			r.insert(end, " FROM (SELECT "+masked+") AS "+alias+")")
		}
		if r.added > maxAdded {
			return errTooLarge
		}
	}
	return nil
}

// expandedRow returns the `t` of a value `(t).*`, if that is the target's whole row.
func (r *rewriter) expandedRow(value *pg.Node, target *pg.RangeVar) *pg.ColumnRef {
	row := value.GetAIndirection().GetArg()
	if len(value.GetAIndirection().GetIndirection()) == 1 && lineage.IsStar(value) && (word(row) != "" || lineage.IsStar(row)) &&
		slices.ContainsFunc(r.reads[target], func(read lineage.Read) bool { return read.Column == lineage.All && read.Ref == row.GetColumnRef() }) {
		return row.GetColumnRef()
	}
	return nil
}

// schemaChange lets through what can neither quote a hidden value in an error,
// nor copy it, nor take a mask off by changing a name or a parent.
func (r *rewriter) schemaChange(mentions []usage.Relation) error {
	tree := r.statement.Tree
	if tree.GetDropStmt() != nil || tree.GetTruncateStmt() != nil {
		return nil
	}
	known := tree.GetIndexStmt() != nil || tree.GetCreateStmt() != nil || tree.GetAlterTableStmt() != nil
	for _, node := range tree.GetAlterTableStmt().GetCmds() {
		known = known && slices.Contains([]pg.AlterTableType{
			pg.AlterTableType_AT_AddColumn, pg.AlterTableType_AT_DropColumn, pg.AlterTableType_AT_ColumnDefault,
			pg.AlterTableType_AT_SetNotNull, pg.AlterTableType_AT_DropNotNull, pg.AlterTableType_AT_AlterColumnType,
			pg.AlterTableType_AT_AddConstraint,
		}, node.GetAlterTableCmd().Subtype) && node.GetAlterTableCmd().Def.GetConstraint().GetIndexname() == ""
	}
	for _, m := range mentions {
		shape := r.shapes[m.Node]
		hiddenKey := slices.ContainsFunc(shape.Key, func(name string) bool { return shape.Column(name).Hidden() })
		if !known || r.names.touch(shape, m.Node) || hiddenKey && r.names.foreignKey {
			return fmt.Errorf("this change could show the masked columns of `%s`, or take their masks off. "+
				"Only indexes, constraints and columns that involve none of them may change; ask a database administrator", shape)
		}
	}
	return nil
}
