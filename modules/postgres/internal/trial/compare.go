package trial

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/show"
)

// A comparison is of one change, as it was shown and as it is now.
type comparison struct {
	pair
	step, change int
	varying      Varying
	// earlier are the table's columns that varied in the statements before.
	earlier []string
}

// compared returns a row's values, with nil in place of those that don't count.
//
// A generated column follows from the others. The old value of a column that the statement
// sets always counts, as it is overwritten: only what a trigger stamps may have moved.
func (c comparison) compared(row capture.Row) (before, after capture.Values) {
	verb := row.Verb()
	before, after = row.Before.Values(), row.After.Values()
	for i, column := range c.first.Columns {
		varies := slices.Contains(c.varying[verb], column.Name)
		inherited := before != nil && slices.Contains(c.varying[restamped], column.Name) || row.Again && slices.Contains(c.earlier, column.Name)
		if after != nil && (column.Generated || varies || inherited && capture.Same(before[i], after[i])) {
			after[i] = nil
		}
		_, set := c.first.Write.Set[column.Name]
		stamped := varies && c.first.FiresTriggers && !set && !slices.Contains(c.first.Key, column.Name)
		if before != nil && (column.Generated || stamped || inherited) {
			before[i] = nil
		}
	}
	return before, after
}

// essence is equal for two rows that count as the same.
func (c comparison) essence(row capture.Row) string {
	before, after := c.compared(row)
	return string(row.Verb()) + before.Text() + after.Text()
}

func (c comparison) compare(problems *show.Problems) {
	if c.second == nil {
		c.second = withoutRows(*c.first)
	}
	table := c.first.Table
	sameColumns := slices.EqualFunc(c.first.Columns, c.second.Columns, func(a, b reach.Column) bool {
		// The values of a generated column are not compared, so its expression is.
		return a.Name == b.Name && a.Type == b.Type && a.Generated == b.Generated && (!a.Generated || a.Default == b.Default)
	})
	switch {
	case c.first.Missing != "" || c.first.Cause == tool.CauseTrigger:
		if c.first.Counts != c.second.Counts {
			problems.AddTable(table, fmt.Sprintf("it would now %s, and was shown to %s", show.Counts(c.second.Counts), show.Counts(c.first.Counts)))
		}
	case c.second.Missing != "":
		problems.AddTable(table, "its rows can't be checked now, as "+c.second.Missing)
	case !sameColumns:
		problems.AddTable(table, "its columns have changed")
	default:
		shown, now := c.unequalRows()
		c.explain(problems, shown, now)
	}
}

// withoutRows stands for the change of a run that left the table alone.
func withoutRows(c capture.Change) *capture.Change {
	c.Counts, c.Rows = capture.Counts{}, nil
	return &c
}

// unequalRows returns those of each run that have no equal in the other, where each serves once.
func (c comparison) unequalRows() (shown, now []capture.Row) {
	unused, essences := make(map[string]int, len(c.second.Rows)), make([]string, len(c.second.Rows))
	for i, row := range c.second.Rows {
		essences[i] = c.essence(row)
		unused[essences[i]]++
	}
	for _, row := range c.first.Rows {
		if essence := c.essence(row); unused[essence] > 0 {
			unused[essence]--
		} else {
			shown = append(shown, row)
		}
	}
	// Among twins, the last are the ones left over.
	for i, row := range slices.Backward(c.second.Rows) {
		if unused[essences[i]] > 0 {
			unused[essences[i]]--
			now = append(now, row)
		}
	}
	slices.Reverse(now)
	return shown, now
}

// identity is equal for a row as it was shown and as it is now, as far as that can be told.
// New rows with no key to go by all have the same.
func (c comparison) identity(row capture.Row) string {
	before, after := c.compared(row)
	switch key := c.first.Positions(c.first.Key); {
	case before == nil:
		return after.At(key).Text()
	case len(key) == 0:
		return before.Text()
	default:
		return before.At(key).Text()
	}
}

// explain takes the rows that were only shown, and those that are only changed now.
func (c comparison) explain(problems *show.Problems, shown, now []capture.Row) {
	then, present := show.Of(c.first), show.Of(c.second)
	name := func(v show.View, row capture.Row) string {
		return v.Name(cmp.Or(row.Before, row.After), cmp.Or(row.Shown.Before, row.Shown.After), c.varying[row.Verb()])
	}
	waiting := map[string][]capture.Row{}
	for _, row := range now {
		waiting[c.identity(row)] = append(waiting[c.identity(row)], row)
	}
	for _, row := range shown {
		text := "it would no longer " + show.Action(row.Verb()) + " this row"
		if id := c.identity(row); len(waiting[id]) > 0 {
			text, waiting[id] = c.difference(then, present, row, waiting[id][0]), waiting[id][1:]
		}
		problems.Add(c.first.Table, name(then, row), text)
	}
	for _, row := range now {
		if id := c.identity(row); len(waiting[id]) > 0 {
			problems.Add(c.first.Table, name(present, waiting[id][0]), "it would now also "+show.Action(row.Verb())+" this row")
			waiting[id] = waiting[id][1:]
		}
	}
}

func (c comparison) difference(then, now show.View, was, is capture.Row) string {
	if was.Verb() != is.Verb() {
		return "it would now " + show.Action(is.Verb()) + " this row, and was shown to " + show.Action(was.Verb()) + " it"
	}
	wasBefore, wasAfter := c.compared(was)
	isBefore, isAfter := c.compared(is)
	wasShown, isShown := then.Row(was), now.Row(is)
	var parts []string
	for i, column := range c.first.Columns {
		if wasBefore != nil && !capture.Same(wasBefore[i], isBefore[i]) {
			parts = append(parts, show.Difference("%s was %s when shown, and is %s now", column.Name, then, now, wasShown.Before, isShown.Before))
		} else if wasAfter != nil && !capture.Same(wasAfter[i], isAfter[i]) {
			parts = append(parts, show.Difference("%s was shown to become %s, and would become %s", column.Name, then, now, wasShown.After, isShown.After))
		}
	}
	return strings.Join(slices.Compact(parts), ", ")
}
