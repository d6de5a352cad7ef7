package capture

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
	"github.com/gatehouse/gatehouse/policy"
)

// A Step is what one statement did. Its JSON is stored, with plans and for undo, so
// its members keep their names.
type Step struct {
	Changes []Change
	Clock   Clock
}

// Changes yields each change with the index of its step.
func Changes(steps []Step) iter.Seq2[int, *Change] {
	return func(yield func(int, *Change) bool) {
		for i := range steps {
			for j := range steps[i].Changes {
				if !yield(i, &steps[i].Changes[j]) {
					return
				}
			}
		}
	}
}

// A Change is what a statement did to one table.
type Change struct {
	Table policy.Name
	Cause tool.Cause
	// Counts are Postgres's own. A row that is changed twice counts twice, and one that
	// moves to another partition as deleted and inserted.
	Counts Counts

	// Missing says why there are no Rows, as in "the role may not read it".
	Missing string         `json:",omitempty"`
	Columns []reach.Column `json:",omitempty"`
	Key     []string       `json:",omitempty"`
	Rows    []Row          `json:",omitempty"`

	// Write and FiresTriggers are those of the reach.Table.
	Write         policy.Write `json:",omitzero"`
	FiresTriggers bool         `json:",omitempty"`

	// Masked says that a person sees each row's Shown. Hidden are the columns that they don't see at all.
	Masked bool     `json:",omitempty"`
	Hidden []string `json:",omitempty"`
}

// Counts are numbers of rows.
type Counts struct{ Inserted, Updated, Deleted int64 }

// Total adds them up.
func (c Counts) Total() int64 { return c.Inserted + c.Updated + c.Deleted }

// Plus adds others, or with a sign of -1 takes them away.
func (c Counts) Plus(sign int64, other Counts) Counts {
	return Counts{c.Inserted + sign*other.Inserted, c.Updated + sign*other.Updated, c.Deleted + sign*other.Deleted}
}

// Images are a row before and after. Before is empty for a new row, and After for a deleted one.
type Images struct {
	Before Record `json:",omitempty"`
	After  Record `json:",omitempty"`
}

// A Row is one that was changed.
type Row struct {
	Images
	Shown Images `json:",omitzero"`
	// Again says that Before is what an earlier statement of the transaction left.
	Again bool `json:",omitempty"`
}

// Verb says what happened to the row.
func (i Images) Verb() tool.Verb {
	switch {
	case i.Before == "":
		return tool.Creates
	case i.After == "":
		return tool.Deletes
	}
	return tool.Updates
}

// Net counts each row once, if the rows are known.
func (c *Change) Net() (n Counts) {
	if c.Missing != "" {
		return c.Counts
	}
	for _, row := range c.Rows {
		switch row.Verb() {
		case tool.Creates:
			n.Inserted++
		case tool.Updates:
			n.Updated++
		case tool.Deletes:
			n.Deleted++
		}
	}
	return n
}

// Unmask drops what a person was shown.
func (c *Change) Unmask() {
	c.Masked, c.Hidden = false, nil
	for i := range c.Rows {
		c.Rows[i].Shown = Images{}
	}
}

// OnlyCount drops the rows that a trigger has changed.
func (c *Change) OnlyCount() {
	*c = Change{Table: c.Table, Cause: c.Cause, Counts: c.Counts, Missing: "a trigger, a rule or a function changes them"}
}

// Position is that of a column, or -1.
func (c *Change) Position(column string) int {
	return slices.IndexFunc(c.Columns, func(known reach.Column) bool { return known.Name == column })
}

// Positions are those of columns that it has.
func (c *Change) Positions(columns []string) []int {
	positions := make([]int, len(columns))
	for i, column := range columns {
		positions[i] = c.Position(column)
	}
	return positions
}

// A Clock is the database's, from the start of a transaction to the end of a statement.
type Clock struct{ Start, End time.Time }

// Shows reports whether a value is a time of that span, its date, or its seconds or
// milliseconds since 1970. It may be rounded to the second.
func (c Clock) Shows(value *string) bool {
	if value == nil {
		return false
	}
	within := func(t time.Time) bool {
		return !t.Before(c.Start.Add(-time.Second)) && !t.After(c.End.Add(time.Second))
	}
	if number, err := strconv.ParseFloat(*value, 64); err == nil {
		return within(time.Unix(int64(number), 0)) || within(time.UnixMilli(int64(number)))
	}
	t, err := time.Parse(time.DateTime, strings.TrimSuffix(*value, "+00"))
	return err == nil && within(t) || *value == c.Start.UTC().Format(time.DateOnly)
}
