package trial

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/policy"
)

// Varying has the columns of one change that change by themselves, for its new and its updated rows.
type Varying map[tool.Verb][]string

// restamped stands among the verbs for the old values that an earlier statement's trigger has set to the time.
const restamped tool.Verb = "restamped"

// written are the verbs that give a row values.
func written() []tool.Verb { return []tool.Verb{tool.Creates, tool.Updates} }

// declared says what the statement and the table's definition tell of a column's values.
func declared(c *capture.Change, verb tool.Verb, position int) (v policy.Variation, assigned bool) {
	column, given := c.Columns[position], c.Write.Set
	if verb == tool.Creates {
		given = c.Write.Inserted
	}
	v, assigned = given[column.Name]
	switch {
	case assigned && v != policy.ByDefault:
		return v, true
	case column.DefaultVaries() && (assigned || verb == tool.Creates && namesItsColumns(c)):
		return policy.Varies, assigned
	}
	return policy.MayVary, assigned
}

// namesItsColumns holds if a column that an insert doesn't name is left to its default.
// A view's may not be traced, and its trigger may give any value.
func namesItsColumns(c *capture.Change) bool {
	for column := range c.Write.Inserted {
		if c.Position(column) < 0 {
			return false
		}
	}
	return len(c.Write.Inserted) > 0 || c.Write.Target == c.Table
}

// NeedsSecondRun reports whether a run gave values of which only another can tell whether they vary.
// open is that of its reach.
func NeedsSecondRun(steps []capture.Step, open bool) bool {
	changes, varies := 0, false
	for _, c := range capture.Changes(steps) {
		changes++
		n := c.Net()
		for verb, rows := range map[tool.Verb]int64{tool.Creates: n.Inserted, tool.Updates: n.Updated} {
			for i := 0; i < len(c.Columns) && rows > 0; i++ {
				v, assigned := declared(c, verb, i)
				computed := verb == tool.Creates && (strings.Contains(c.Columns[i].Default, "(") || !namesItsColumns(c))
				if varies = varies || v == policy.Varies; open || v == policy.MayVary && (assigned || computed) {
					return true
				}
			}
		}
	}
	// One change may copy what varies in another.
	return changes > 1 && (varies || open)
}

// A survey is what one run gave each column, in the rows of one verb.
type survey struct {
	rows int
	// before is a sum of hashes of the rows that were updated, and values one for each column.
	before uint64
	values []uint64
	// clock counts a column's new values that show the time of the run, and other the rest, bar NULL.
	clock, other []int
}

func surveyOf(c *capture.Change, verb tool.Verb, clock capture.Clock, seed maphash.Seed) survey {
	n := len(c.Columns)
	s := survey{values: make([]uint64, n), clock: make([]int, n), other: make([]int, n)}
	// A text that the statement builds counts if the time is a part of it. The other parts are a Remainder.
	mixes := make([]bool, n)
	for i, column := range c.Columns {
		v, assigned := declared(c, verb, i)
		mixes[i] = assigned && v == policy.MayVary && !c.Write.Opaque && textType.MatchString(column.Type)
	}
	for _, row := range c.Rows {
		if row.Verb() != verb {
			continue
		}
		if s.rows++; !row.Again {
			s.before += maphash.String(seed, string(row.Before))
		}
		before := row.Before.Values()
		for i, value := range row.After.Values() {
			if value == nil || before != nil && capture.Same(before[i], value) {
				continue
			}
			if s.values[i] += maphash.String(seed, *value); clock.Shows(value) || mixes[i] && holdsTime(*value, clock) {
				s.clock[i]++
			} else {
				s.other[i]++
			}
		}
	}
	return s
}

// A pair is one change as two runs made it.
type pair struct {
	first, second           *capture.Change
	firstClock, secondClock capture.Clock
	// copies says that an earlier statement has left varying values, which this one may read,
	// and afterTriggers that one's triggers have changed rows.
	copies, afterTriggers bool
}

// stampedBefore returns the columns whose old values differ between the runs, and only by showing
// the time of each. The rows that triggers change are not known, so nothing else tells.
func (p pair) stampedBefore() (columns []string) {
	if !p.afterTriggers || p.second == nil || !slices.Equal(p.first.Columns, p.second.Columns) {
		return nil
	}
	surplus := make([]map[string]int, len(p.first.Columns))
	for i := range surplus {
		surplus[i] = map[string]int{}
	}
	for sign, rows := range map[int][]capture.Row{1: p.first.Rows, -1: p.second.Rows} {
		for _, row := range rows {
			for i, value := range row.Before.Values() {
				surplus[i][*cmp.Or(value, new(string))] += sign
			}
		}
	}
	for i, counts := range surplus {
		maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
		stamped := len(counts) > 0
		for value, n := range counts {
			stamped = stamped && (n > 0 && p.firstClock.Shows(&value) || n < 0 && p.secondClock.Shows(&value))
		}
		if stamped {
			columns = append(columns, p.first.Columns[i].Name)
		}
	}
	return columns
}

// surveys has one for each run. They are alike, and say nothing, unless both have rows of the same columns.
func (p pair) surveys(verb tool.Verb) (first, second survey) {
	seed := maphash.MakeSeed()
	first = surveyOf(p.first, verb, p.firstClock, seed)
	if p.second == nil || !slices.Equal(p.first.Columns, p.second.Columns) {
		return first, first
	}
	return first, surveyOf(p.second, verb, p.secondClock, seed)
}

// varying takes two trials, a moment apart. A column counts if it must vary, or if it did
// and could. What only follows from the data never counts, even if that moved between the
// two.
func (p pair) varying() Varying {
	varying := Varying{}
	if columns := p.stampedBefore(); columns != nil {
		varying[restamped] = columns
	}
	for _, verb := range written() {
		first, second := p.surveys(verb)
		sameRows := first.rows == second.rows && first.before == second.before
		for i, column := range p.first.Columns {
			v, _ := declared(p.first, verb, i)
			could := v != policy.Steady || p.copies || p.first.FiresTriggers && first.other[i] == 0
			if first.rows > 0 && (v == policy.Varies || could && sameRows && first.values[i] != second.values[i]) {
				varying[verb] = append(varying[verb], column.Name)
			}
		}
	}
	return varying
}

// withClocks adds the columns that each of two runs sets to its own time. Two trials can't
// show that of a date, or of whole seconds. A trigger may even find the value in place.
func (p pair) withClocks(known Varying) Varying {
	varying := Varying{}
	if columns := slices.Concat(known[restamped], p.stampedBefore()); len(columns) > 0 {
		varying[restamped] = columns
	}
	for _, verb := range written() {
		first, second := p.surveys(verb)
		for i, column := range p.first.Columns {
			v, assigned := declared(p.first, verb, i)
			set := first.clock[i] > 0 && second.clock[i] > 0 || !assigned && first.clock[i]+second.clock[i] > 0
			could := (v != policy.Steady || p.copies) && assigned || p.first.FiresTriggers && (!assigned || verb == tool.Updates)
			if slices.Contains(known[verb], column.Name) || could && set && first.other[i]+second.other[i] == 0 {
				varying[verb] = append(varying[verb], column.Name)
			}
		}
	}
	return varying
}

// all lists the columns once.
func (v Varying) all() []string {
	all := slices.Concat(v[tool.Creates], v[tool.Updates], v[restamped])
	slices.Sort(all)
	return slices.Compact(all)
}
