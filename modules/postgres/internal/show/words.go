package show

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/policy"
)

// wordCharacters is where a value in a sentence is cut.
const wordCharacters = 60

// excerpt is a part of a value. The text NULL gets quotes, and so does any that could
// then be taken for it.
func excerpt(value *string, from, length int) string {
	if value == nil {
		return "NULL"
	} else if strings.Trim(*value, "'") == "NULL" {
		return "'" + *value + "'"
	}
	characters := []rune(*value)
	end := min(len(characters), from+length)
	text := string(characters[from:end])
	if from > 0 {
		text = "…" + text
	}
	if end < len(characters) {
		text += "…"
	}
	return text
}

// startOfDifference is where excerpts of a length must start to show how two values differ.
func startOfDifference(a, b *string, length int) int {
	if a == nil || b == nil || *a == *b {
		return 0
	}
	x, y, shared := []rune(*a), []rune(*b), 0
	for shared < min(len(x), len(y)) && x[shared] == y[shared] {
		shared++
	}
	if context := length / 4; max(len(x), len(y)) > length && shared > length-context {
		return shared - context
	}
	return 0
}

func quoted(value *string, from int) string {
	if value == nil {
		return "NULL"
	}
	return "“" + excerpt(value, from, wordCharacters) + "”"
}

// Name names a row by its key, as in "public.orders (id = 7)". One without a key, or
// with a key that changes by itself, goes by its first other values.
func (v View) Name(record, shown capture.Record, varying []string) string {
	const most = 3
	varies := func(column string) bool { return slices.Contains(varying, column) }
	columns := v.key()
	if len(columns) == 0 || slices.ContainsFunc(columns, varies) {
		columns = slices.DeleteFunc(slices.Clone(v.Names), varies)
		columns = columns[:min(len(columns), most)]
	}
	if len(columns) == 0 {
		return "a row of " + v.Change.Table.String()
	}
	values, parts := v.Values(record, shown), make([]string, len(columns))
	for i, column := range columns {
		parts[i] = column + " = " + excerpt(values[slices.Index(v.Names, column)], 0, wordCharacters)
	}
	return v.Change.Table.String() + " (" + strings.Join(parts, ", ") + ")"
}

// Difference words how a column has come to differ. format takes the column, and its value
// then and now. Under a mask, it may only say that it has.
func Difference(format, column string, then, now View, was, is capture.Values) string {
	i, j := slices.Index(then.Names, column), slices.Index(now.Names, column)
	switch {
	case j < 0:
		return "a column that can't be shown differs"
	case i < 0 || capture.Same(was[i], is[j]):
		return column + " differs"
	}
	from := startOfDifference(was[i], is[j], wordCharacters)
	return fmt.Sprintf(format, column, quoted(was[i], from), quoted(is[j], from))
}

// Problems collects what differs, and keeps the first few.
type Problems struct {
	first []tool.Problem
	more  int
}

// Add says something of a table's row. name is from View.Name.
func (p *Problems) Add(table policy.Name, name, text string) {
	p.add(tool.Problem{Message: name + ": " + text, Table: table.String()})
}

// AddTable says something of a table, and quotes no value.
func (p *Problems) AddTable(table policy.Name, text string) {
	p.add(tool.Problem{Message: table.String() + ": " + text})
}

func (p *Problems) add(problem tool.Problem) {
	const most = 10
	if len(p.first) == most {
		p.more++
	} else {
		p.first = append(p.first, problem)
	}
}

// List is nil if there are none.
func (p *Problems) List() []tool.Problem {
	if p.more > 0 {
		return append(p.first, tool.Problem{Message: fmt.Sprintf("and %d more", p.more)})
	}
	return p.first
}

// Counts reads like "delete 1 row and insert 9 rows".
func Counts(n capture.Counts) string {
	var parts []string
	for i, count := range []int64{n.Deleted, n.Updated, n.Inserted} {
		if action := []string{"delete", "update", "insert"}[i]; count == 1 {
			parts = append(parts, action+" 1 row")
		} else if count > 1 {
			parts = append(parts, fmt.Sprintf("%s %d rows", action, count))
		}
	}
	if len(parts) == 0 {
		return "change no rows"
	}
	return strings.Join(parts, " and ")
}

// Summary is one line on the statements' own changes, and their number. targets are
// named if there are none.
func Summary(steps []capture.Step, targets []string) (summary string, rows int64) {
	counts, total := map[string]capture.Counts{}, capture.Counts{}
	var written []string
	for _, c := range capture.Changes(steps) {
		if target := c.Write.Target.String(); c.Cause == tool.CauseWrite {
			if _, known := counts[target]; !known {
				written = append(written, target)
			}
			counts[target], total = counts[target].Plus(1, c.Net()), total.Plus(1, c.Net())
		}
	}
	var parts []string
	for _, target := range written {
		parts = append(parts, Counts(counts[target])+" in "+target)
	}
	if summary = strings.Join(parts, ", "); len(parts) == 0 {
		summary = Counts(total) + " in " + List(targets)
	} else if len(parts) > listed {
		summary = Counts(total) + " in " + List(written)
	}
	return strings.ToUpper(summary[:1]) + summary[1:], total.Total()
}

const listed = 3

// List names the first few tables.
func List(tables []string) string {
	switch {
	case len(tables) == 0:
		return "the database"
	case len(tables) > listed:
		return fmt.Sprintf("%s and %d more", strings.Join(tables[:listed], ", "), len(tables)-listed)
	}
	return strings.Join(tables, ", ")
}
