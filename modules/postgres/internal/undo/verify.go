package undo

import (
	"cmp"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/show"
	"github.com/gatehouse/gatehouse/policy"
)

// verify returns a *Conflict unless the write and the undo together have left every table
// with the rows that it had, bar the columns that change by themselves.
func (u *undoing) verify(write []capture.Step) error {
	for i, c := range capture.Changes(u.done) {
		if c.Missing != "" {
			return &Conflict{Reason: "the undo would change rows of " + c.Table.String() + " that can't be checked: " + c.Missing}
		}
		u.varying[c.Table] = append(u.varying[c.Table], stamped(c, u.done[i].Clock)...)
	}
	l := ledger{tables: map[policy.Name]*reach.Relation{}, ignored: map[policy.Name][]string{}, balances: map[entry]int{}}
	both := slices.Concat(u.done, write)
	for _, c := range capture.Changes(both) {
		now, err := u.relation(c.Table)
		if err != nil {
			return err
		}
		l.tables[c.Table], l.ignored[now.Root] = now, append(l.ignored[now.Root], u.varying[c.Table]...)
	}
	for _, c := range capture.Changes(both) {
		for _, other := range capture.Changes(both) {
			l.ignoreAdded(c, other)
		}
	}
	for _, c := range capture.Changes(both) {
		l.add(c)
	}

	var problems show.Problems
	named := map[string]bool{}
	for i, c := range capture.Changes(both) {
		rows := l.unbalanced(c)
		if len(rows) == 0 {
			continue
		}
		view := u.viewOf(c, l.tables[c.Table])
		for _, r := range rows {
			text := "this row would not come out as it was"
			if i < len(u.done) && c.Cause != tool.CauseWrite {
				text = "a " + string(c.Cause) + " would " + show.Action(r.Verb()) + " this row"
			}
			if name := view.Name(cmp.Or(r.After, r.Before), "", nil); !named[name] {
				named[name] = true
				problems.Add(c.Table, name, text)
			}
		}
	}
	return conflict(leftOtherwise, &problems)
}

// stamped returns the columns that have the time of the undo, in a table that only triggers change.
func stamped(c *capture.Change, clock capture.Clock) (columns []string) {
	if c.Cause != tool.CauseTrigger {
		return nil
	}
	for _, r := range c.Rows {
		for i, value := range r.After.Values() {
			if name := c.Columns[i].Name; !slices.Contains(columns, name) && clock.Shows(value) {
				columns = append(columns, name)
			}
		}
	}
	return columns
}

// A ledger counts each row that is added to a table up, and each that is taken away down.
// It goes by the Root of a partition, as a write and its undo may reach that by either name.
type ledger struct {
	tables   map[policy.Name]*reach.Relation
	ignored  map[policy.Name][]string
	balances map[entry]int
}

type entry struct {
	table  policy.Name
	values string
}

// ignoreAdded leaves out the columns that the table got between two changes.
func (l ledger) ignoreAdded(c, other *capture.Change) {
	for _, name := range reach.Names(c.Columns) {
		if root := l.tables[c.Table].Root; root == l.tables[other.Table].Root && other.Position(name) < 0 {
			l.ignored[root] = append(l.ignored[root], name)
		}
	}
}

// entries returns a function that gives the entry for a record of a change.
func (l ledger) entries(c *capture.Change) func(capture.Record) entry {
	root := l.tables[c.Table].Root
	var names []string
	for _, column := range c.Columns {
		if !column.Generated && !slices.Contains(l.ignored[root], column.Name) {
			names = append(names, column.Name)
		}
	}
	// A partition may have its columns in another order.
	slices.Sort(names)
	counted := c.Positions(names)
	return func(r capture.Record) entry {
		if r == "" {
			return entry{}
		}
		return entry{root, r.Values().At(counted).Text()}
	}
}

func (l ledger) add(c *capture.Change) {
	entryOf := l.entries(c)
	for _, r := range c.Rows {
		l.balances[entryOf(r.After)]++
		l.balances[entryOf(r.Before)]--
	}
	delete(l.balances, entry{})
}

func (l ledger) unbalanced(c *capture.Change) []capture.Row {
	entryOf := l.entries(c)
	return slices.DeleteFunc(slices.Clone(c.Rows), func(r capture.Row) bool {
		return l.balances[entryOf(r.After)] == 0 && l.balances[entryOf(r.Before)] == 0
	})
}
