package capture

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// A Shortcut captures the commonest write from its own RETURNING, with no further round trip:
// one that can change nothing but the rows that it returns. A subquery there still sees the
// old rows.
type Shortcut struct {
	to    *reach.Reach
	table *reach.Table
}

// ShortcutFor takes a statement's verdict and its reach.
func ShortcutFor(v *policy.Verdict, to *reach.Reach) (_ Shortcut, ok bool) {
	t := to.Returned
	if t == nil || to.Open || len(to.Relations) > 1 || len(v.Targets) > 1 || v.StatementType == "MERGE" || len(t.Cascades) > 0 || t.RowSecurity || len(t.Columns) == 0 {
		return Shortcut{}, false
	}
	setsKey := slices.ContainsFunc(t.Key, func(column string) bool { _, set := t.Write.Set[column]; return set })
	return Shortcut{to, t}, !t.Write.Updates || len(t.Key) > 0 && !setsKey
}

// Returning is SQL for a record of the transaction's id, whether the row is new, its images, and the time.
func (s Shortcut) Returning(alias string) string {
	const old = "gatehouse_old"
	w, columns := s.table.Write, reach.Names(s.table.Columns)
	isNew, before, after := "false", "NULL", recordOf(alias, columns)
	if w.Inserts {
		// An upsert locks the row that it updates, which leaves an xmax.
		isNew = sqlquote.Identifier(alias) + ".xmax = '0'"
	}
	if w.Deletes {
		before, after = after, "NULL"
	} else if w.Updates {
		conditions := []string{old + ".xmax = pg_current_xact_id()::xid"}
		for _, column := range s.table.Key {
			conditions = append(conditions, sqlquote.Identifier(old, column)+" = "+sqlquote.Identifier(alias, column))
		}
		before = fmt.Sprintf("(SELECT %s FROM %s AS %s WHERE %s)", recordOf(old, columns), s.table.Item(), old, strings.Join(conditions, " AND "))
	}
	return fmt.Sprintf("ROW(pg_current_xact_id(), %s, %s, %s, now())::text", isNew, before, after)
}

// Checking adds to the statement's check that the table is still as it was described.
func (s Shortcut) Checking(check pgexec.Check) pgexec.Check {
	unchanged := fmt.Sprintf("%s = %d", reach.VersionOf(oidArray(s.to.Relations)), s.to.Version)
	check.Condition = strings.TrimPrefix(check.Condition+" AND "+unchanged, " AND ")
	return check
}

// Step takes the statement's result. It is not ok if an old row is missing, as another
// transaction had changed it or holds a share of it, or if the rows were too many.
func (s Shortcut) Step(result pgexec.Result) (_ Step, transaction string, ok bool) {
	if int64(len(result.Leading)) != result.Affected || result.Affected > MaxRows {
		return Step{}, "", false
	} else if result.Affected == 0 {
		return Step{}, "", true
	}
	c := Change{Table: s.table.QualifiedName(), Cause: tool.CauseWrite, Columns: s.table.Columns, Key: s.table.Key, Write: s.table.Write}
	for _, returned := range result.Leading {
		var row Row
		values := Record(returned).Values()
		if transaction = *values[0]; values[2] != nil {
			row.Before = Record(*values[2])
		} else if *values[1] != "t" {
			return Step{}, "", false
		}
		if values[3] != nil {
			row.After = Record(*values[3])
		}
		c.Rows = append(c.Rows, row)
	}
	c.Counts = c.Net()
	start, err := time.Parse(time.DateTime+"-07", *Record(result.Leading[0]).Values()[4])
	return Step{[]Change{c}, Clock{start, start}}, transaction, err == nil
}
