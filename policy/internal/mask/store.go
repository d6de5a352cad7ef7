package mask

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
)

// A token may be written to a Token column, as a value that the statement does nothing else with.

// storeTokens binds those of each write.
func (r *rewriter) storeTokens() (err error) {
	eachWrite(r.statement.Tree, func(write proto.Message, target *pg.RangeVar) {
		if shape := r.shapes[target]; shape != nil && slices.ContainsFunc(shape.Columns, func(c Column) bool { return c.TakesTokens }) {
			err = cmp.Or(err, r.store(write))
		}
	})
	return err
}

func (r *rewriter) store(write proto.Message) (err error) {
	switch n := write.(type) {
	case *pg.InsertStmt:
		err = r.storeInserted(n)
	case *pg.UpdateStmt:
		_, err = r.storeSet(n.Relation, n.TargetList)
	case *pg.MergeStmt:
		for _, node := range n.MergeWhenClauses {
			var failure error
			if when := node.GetMergeWhenClause(); when.CommandType == pg.CmdType_CMD_INSERT {
				_, failure = r.storeRow(n.Relation, when.TargetList, when.Values)
			} else {
				_, failure = r.storeSet(n.Relation, when.TargetList)
			}
			err = cmp.Or(err, failure)
		}
	}
	return err
}

func (r *rewriter) storeInserted(insert *pg.InsertStmt) error {
	var proposed string
	for _, row := range plainRows(insert.SelectStmt.GetSelectStmt()) {
		column, err := r.storeRow(insert.Relation, insert.Cols, row)
		if proposed = cmp.Or(proposed, column); err != nil {
			return err
		}
	}
	conflict := insert.OnConflictClause
	if conflict == nil {
		return nil
	}
	passedOn, err := r.storeSet(insert.Relation, conflict.TargetList)
	shape := r.shapes[insert.Relation]
	// It goes by spelling, so an error in lineage can't let one through.
	if proposed != "" && anyReference(conflict, func(ref *pg.ColumnRef) bool {
		_, table, name := lineage.Parts(ref)
		c := shape.Column(name)
		return table == "" && name == "excluded" || table == "excluded" && (c.Name == "" || c.Hidden()) && !slices.Contains(passedOn, ref)
	}) {
		return fmt.Errorf("it may write a token to `%s.%s`, whose value `excluded` would then show. "+
			"Use a masked column of `excluded` only to set itself, as in SET %[2]s = excluded.%[2]s", shape, proposed)
	}
	return err
}

// plainRows returns the values of a VALUES or a SELECT, unless it compares them.
func plainRows(q *pg.SelectStmt) (rows [][]*pg.Node) {
	if q == nil || len(q.SortClause)+len(q.DistinctClause)+len(q.GroupClause) > 0 {
		return nil
	}
	for _, row := range q.ValuesLists {
		rows = append(rows, row.GetList().GetItems())
	}
	var results []*pg.Node
	for _, node := range q.TargetList {
		results = append(results, node.GetResTarget().GetVal())
	}
	return append(rows, results)
}

// storeRow returns a column that it has bound a value for, if any. columns is nil for all.
func (r *rewriter) storeRow(target *pg.RangeVar, columns, values []*pg.Node) (bound string, _ error) {
	shape := r.shapes[target]
	if slices.ContainsFunc(values, lineage.IsStar) {
		return "", nil
	}
	for i, value := range values {
		var to *pg.ResTarget
		if i < len(columns) {
			to = columns[i].GetResTarget()
		} else if columns == nil && i < len(shape.Columns) {
			to = &pg.ResTarget{Name: shape.Columns[i].Name}
		}
		if ok, err := r.storeValue(shape, to, value); err != nil {
			return "", err
		} else if ok {
			bound = to.Name
		}
	}
	return bound, nil
}

// storeSet returns the references that are all of a column's new value, and have its name.
func (r *rewriter) storeSet(target *pg.RangeVar, list []*pg.Node) (passedOn []*pg.ColumnRef, _ error) {
	for _, node := range list {
		set := node.GetResTarget()
		value, several := set.Val, set.Val.GetMultiAssignRef()
		if items := several.GetSource().GetRowExpr().GetArgs(); several != nil && int(several.Colno) <= len(items) && !slices.ContainsFunc(items, lineage.IsStar) {
			value = items[several.Colno-1]
		}
		if own := referenceOf(value); own.column == set.Name && set.Indirection == nil {
			passedOn = append(passedOn, value.GetColumnRef())
		}
		if _, err := r.storeValue(r.shapes[target], set, value); err != nil {
			return nil, err
		}
	}
	return passedOn, nil
}

// storeValue binds a value that may be a token.
func (r *rewriter) storeValue(shape *Shape, to *pg.ResTarget, value *pg.Node) (bool, error) {
	if to == nil || to.Indirection != nil {
		return false, nil
	}
	c := shape.Column(to.Name)
	if !c.TakesTokens {
		return false, nil
	}
	g, ok := r.given(value, false)
	if !ok || g.Texts == nil || !mayBeToken(g.Texts[0]) {
		return false, nil
	}
	g.Stored = shape.String() + "." + c.Name
	sql, err := r.bind(g, c)
	r.substitute(g, sql)
	r.recast(g.castTo, c.operandType())
	return true, err
}

// mayBeToken is false for what can't be a whole one.
func mayBeToken(text string) bool {
	name := strings.TrimRight(text, "0123456789")
	return name != text && strings.HasSuffix(name, "_") && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}
