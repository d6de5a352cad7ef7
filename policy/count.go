package policy

import (
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// Count says where the number of rows that a statement changed can be found.
type Count int

// The ways to count.
const (
	// CountNone is a statement to which Limits.MaxAffectedRows doesn't apply.
	CountNone Count = iota
	// CountTag is one whose command tag has the number.
	CountTag
	// CountStatistics is one that changes rows in a CTE or under EXPLAIN ANALYZE.
	// Its command tag leaves those out.
	CountStatistics
)

func (d *decision) count() Count {
	switch u := d.usage; {
	case u.ChangesSchema && u.Type == "EXPLAIN" && !u.OnlyPlans:
		return CountStatistics
	case u.OnlyPlans || !u.ChangesRows || u.Truncates:
		return CountNone
	case u.Target == nil:
		return CountStatistics
	}
	return CountTag
}

// changes follows each write to the tables that hold its rows.
func (d *decision) changes() map[Name]usage.Change {
	if d.count() != CountStatistics {
		return nil
	}
	catalog, changes := d.resolver.catalog, map[Name]usage.Change{}
	for _, a := range d.accesses {
		if a.use == usage.Create {
			changes[a.name] = usage.Change{Inserts: true}
		}
	}
	for _, a := range d.targets() {
		change, tables := a.change, []Name{a.name}
		if a.relation.Kind == KindView {
			tables = d.resolver.view(a.name).tables
		}
		if a.relation.Kind == KindView && !slices.ContainsFunc(tables, func(name Name) bool { return catalog.children[name] != nil }) {
			// A trigger or a rule may do another kind of change instead.
			change = usage.Change{Inserts: true, Updates: true, Deletes: true}
		}
		for queue := slices.Clone(tables); len(queue) > 0; queue = queue[1:] {
			// A row that moves to another partition is deleted and inserted. It counts once.
			moves := change.Updates && !change.Inserts && queue[0] != tables[0]
			changes[queue[0]] = changes[queue[0]].And(usage.Change{Inserts: change.Inserts, Updates: change.Updates, Deletes: change.Deletes || moves})
			queue = append(queue, catalog.children[queue[0]]...)
		}
	}
	return changes
}

// Changed takes what Postgres counted for one table while a statement with
// CountStatistics ran, and returns the statement's own part. As in a command tag,
// that leaves out what triggers and cascades did to other tables.
func (v Verdict) Changed(table Name, inserted, updated, deleted int64) (rows int64) {
	change := v.changes[table]
	if change.Inserts {
		rows += inserted
	}
	if change.Updates {
		rows += updated
	}
	if change.Deletes {
		rows += deleted
	}
	return rows
}
