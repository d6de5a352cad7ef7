package usage

import pg "github.com/pganalyze/pg_query_go/v6"

// definition marks the targets of a schema change, and reports whether tree is
// one of the kinds that a policy can allow. The tables after LIKE and
// REFERENCES stay unmarked, and so are reads.
func (w *walker) definition(tree *pg.Node) bool {
	switch n := tree.GetNode().(type) {
	case *pg.Node_CreateStmt:
		w.createTable(n.CreateStmt)
	case *pg.Node_CreateTableAsStmt:
		// The walk marks the new table, as it does for SELECT INTO.
		return n.CreateTableAsStmt.Objtype == pg.ObjectType_OBJECT_TABLE && isQuery(n.CreateTableAsStmt.Query)
	case *pg.Node_IndexStmt:
		w.alter(n.IndexStmt.Relation)
	case *pg.Node_AlterTableStmt:
		return w.alterTable(n.AlterTableStmt)
	case *pg.Node_RenameStmt:
		return w.rename(n.RenameStmt)
	case *pg.Node_AlterObjectSchemaStmt:
		move := n.AlterObjectSchemaStmt
		if move.ObjectType != pg.ObjectType_OBJECT_TABLE {
			return false
		}
		w.ChangesSchema = true
		w.mark(Relation{Node: move.Relation, Use: Alter, NewSchema: move.Newschema})
	case *pg.Node_DropStmt:
		return w.drop(n.DropStmt)
	case *pg.Node_TruncateStmt:
		w.ChangesRows, w.Truncates = true, true
		w.refuseCascade(n.TruncateStmt.Behavior)
		for _, table := range n.TruncateStmt.Relations {
			w.alter(table.GetRangeVar())
		}
	default:
		return false
	}
	return true
}

func isTableOrIndex(object pg.ObjectType) bool {
	return object == pg.ObjectType_OBJECT_TABLE || object == pg.ObjectType_OBJECT_INDEX
}

func (w *walker) alter(relation *pg.RangeVar) {
	w.ChangesSchema = true
	w.mark(Relation{Node: relation, Use: Alter})
}

func (w *walker) create(table *pg.RangeVar, use Use) {
	w.ChangesSchema = true
	w.mark(Relation{Node: table, Use: use})
	if table.Relpersistence == "t" {
		w.refuse("temporary table `" + table.Relname + "` would stay on a connection that others share; use a CTE instead")
	}
}

func (w *walker) createTable(create *pg.CreateStmt) {
	use := Create
	for _, parent := range create.InhRelations {
		// A child's rows show in its parent.
		w.alter(parent.GetRangeVar())
		use = CreateChild
	}
	w.create(create.Relation, use)
}

func (w *walker) refuseCascade(behavior pg.DropBehavior) {
	if behavior == pg.DropBehavior_DROP_CASCADE {
		w.refuse("CASCADE reaches objects that the statement doesn't name; leave it out, and name each of them")
	}
}

func (w *walker) drop(drop *pg.DropStmt) bool {
	if !isTableOrIndex(drop.RemoveType) {
		return false
	}
	w.ChangesSchema = true
	w.refuseCascade(drop.Behavior)
	for _, object := range drop.Objects {
		schema, name := splitName(object.GetList().GetItems())
		w.Relations = append(w.Relations, Relation{Node: &pg.RangeVar{Schemaname: schema, Relname: name}, Use: Alter})
	}
	return true
}

func (w *walker) rename(rename *pg.RenameStmt) bool {
	switch {
	case isTableOrIndex(rename.RenameType):
		w.ChangesSchema = true
		w.mark(Relation{Node: rename.Relation, Use: Alter, NewName: rename.Newname})
	case rename.RenameType == pg.ObjectType_OBJECT_TABCONSTRAINT,
		rename.RenameType == pg.ObjectType_OBJECT_COLUMN && rename.RelationType == pg.ObjectType_OBJECT_TABLE:
		w.alter(rename.Relation)
	default:
		return false
	}
	return true
}

func (w *walker) alterTable(alter *pg.AlterTableStmt) bool {
	if !isTableOrIndex(alter.Objtype) {
		return false
	}
	w.alter(alter.Relation)
	for _, node := range alter.Cmds {
		command := node.GetAlterTableCmd()
		w.refuseCascade(command.Behavior)
		switch command.Subtype {
		case pg.AlterTableType_AT_AddInherit, pg.AlterTableType_AT_DropInherit:
			w.alter(command.Def.GetRangeVar())
		case pg.AlterTableType_AT_AttachPartition, pg.AlterTableType_AT_DetachPartition,
			pg.AlterTableType_AT_DetachPartitionFinalize:
			w.alter(command.Def.GetPartitionCmd().GetName())
		case pg.AlterTableType_AT_AddColumn, pg.AlterTableType_AT_DropColumn, pg.AlterTableType_AT_AlterColumnType,
			pg.AlterTableType_AT_ColumnDefault, pg.AlterTableType_AT_SetNotNull, pg.AlterTableType_AT_DropNotNull,
			pg.AlterTableType_AT_SetExpression, pg.AlterTableType_AT_DropExpression,
			pg.AlterTableType_AT_AddIdentity, pg.AlterTableType_AT_SetIdentity, pg.AlterTableType_AT_DropIdentity,
			pg.AlterTableType_AT_AddConstraint, pg.AlterTableType_AT_AlterConstraint,
			pg.AlterTableType_AT_ValidateConstraint, pg.AlterTableType_AT_DropConstraint,
			pg.AlterTableType_AT_SetStatistics, pg.AlterTableType_AT_SetStorage, pg.AlterTableType_AT_SetCompression,
			pg.AlterTableType_AT_SetOptions, pg.AlterTableType_AT_ResetOptions,
			pg.AlterTableType_AT_SetRelOptions, pg.AlterTableType_AT_ResetRelOptions,
			pg.AlterTableType_AT_ClusterOn, pg.AlterTableType_AT_DropCluster:
		default:
			w.refuse("ALTER may change the columns, constraints, partitions and storage parameters of `" +
				alter.Relation.Relname + "`, but not its owner, triggers, rules, row security, replication or " +
				"placement; ask a database administrator")
		}
	}
	return true
}
