package mask

import (
	"fmt"
	"slices"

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
func (r *rewriter) writes(u *usage.Usage) error {
	for _, m := range u.Relations {
		if err := r.arbiter(m); err != nil {
			return err
		}
	}
	for _, write := range r.trace.Returns {
		shape := r.shapes[write.Target]
		if shape == nil {
			continue
		}
		if shape.Filter != "" {
			return fmt.Errorf("it writes to the view `%s`, whose rows depend on the masked column `%s`; write to the table instead", shape, shape.Filter)
		}
		for _, read := range r.reads[write.Target] {
			if r.isMatched(read) {
				continue
			} else if column := r.hidden(read); column != "" && !read.Returned {
				return fmt.Errorf("it reads the masked column `%s` of the table that it writes to, which only RETURNING may do. "+
					"Use other columns in conditions, values and ON CONFLICT, or pick the rows in a subquery, as in WHERE id IN (SELECT id FROM …)", column)
			} else if c := shape.Column(read.Column); c.Origin != "" && read.Ref != nil {
				return fmt.Errorf("`%s.%s` shows the masked column `%s`, and can't be masked in a write to the view; read it with SELECT afterwards", shape, c.Name, c.Origin)
			}
		}
		if err := r.returning(write, shape); err != nil {
			return err
		}
		r.Keyed = r.Keyed || shape.Keyed()
	}
	for _, read := range r.trace.Stored {
		if column := r.hidden(read); column != "" && !read.Filters {
			return fmt.Errorf("it would store the mask of `%s` as if it were data; leave that column out of the values that it writes", column)
		}
	}
	return nil
}

// arbiter refuses ON CONFLICT ON CONSTRAINT, unless that reads no hidden column.
func (r *rewriter) arbiter(m usage.Relation) error {
	shape, name := r.shapes[m.Node], m.Change.Constraint
	if shape == nil || name == "" || !shape.Masked() {
		return nil
	}
	columns := shape.Constraints[name]
	if len(columns) == 0 || slices.ContainsFunc(columns, func(column string) bool { return shape.Column(column).Hidden() }) {
		return fmt.Errorf("`%s` has masks, and `%s` is no constraint on its unmasked columns alone; name the columns instead, as in ON CONFLICT (id)", shape, name)
	}
	return nil
}

// schemaChange lets through what can neither quote a hidden value in an error,
// nor copy it, nor take a mask off by changing a name or a parent.
func (r *rewriter) schemaChange(mentions []usage.Relation) error {
	for _, m := range mentions {
		if shape := r.shapes[m.Node]; shape.Rows != nil && m.Use != usage.Read {
			return RowsError(fmt.Sprintf("it alters, empties or drops `%s`, and so would reach the rows that its row filter hides; ask a database administrator", shape))
		}
	}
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
		if shape.Rows != nil && !shape.Masked() {
			continue
		} else if !known || r.touches(m.Node) || hiddenKey && r.names.foreignKey {
			return fmt.Errorf("this change could show the masked columns of `%s`, or take their masks off. "+
				"Only indexes, constraints and columns that involve none of them may change; ask a database administrator", shape)
		}
	}
	return nil
}
