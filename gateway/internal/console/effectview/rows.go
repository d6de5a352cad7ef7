package effectview

import (
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/effectrows"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

const (
	// keylessColumns is how many of its first columns name a row that has no key.
	keylessColumns = 3

	// maxWhole bounds the bytes of a whole value in a page, if the CSV has it too.
	maxWhole = 10_000
)

type rowPage struct {
	// First and Last count from 1.
	First, Last, Total  int
	Previous, Next, CSV string
	Groups              []*rowGroup

	// Rows that are Apart are too many to stand before the page's buttons.
	Folded, Apart bool
}

// A rowGroup is consecutive rows with one table and action.
type rowGroup struct {
	Table  table
	Action effectrows.Action
	Rows   []row
}

// ChangedColumns has the position of each column that changes in any of the rows.
func (g *rowGroup) ChangedColumns() (columns []int) {
	for i := range g.Table.Columns {
		if slices.ContainsFunc(g.Rows, func(r row) bool { return r.Changed[i] != nil }) {
			columns = append(columns, i)
		}
	}
	return columns
}

type row struct {
	// Values are those that the write leaves, or deletes.
	Values []namedValue

	// Only an update has these. Changed goes by a column's position.
	Key     []namedValue
	Changed map[int]*difference
}

func newRowPage(effect *tool.Effect, page effectrows.Page, links Links) *rowPage {
	view := &rowPage{First: page.Offset + 1, Last: page.Offset + len(page.Rows), Total: page.Total, CSV: links.CSV}
	at := func(offset int) string { return fmt.Sprintf("%s?offset=%d#rows", links.Page, offset) }
	if page.Offset > 0 {
		view.Previous = at(max(0, min(page.Offset, page.Total)-page.Limit))
	}
	if view.Last < page.Total {
		view.Next = at(view.Last)
	}
	var group *rowGroup
	for _, r := range page.Rows {
		if group == nil || group.Table.TableChange != r.Table || group.Action != r.Action() {
			group = &rowGroup{Table: newTable(effect, r.Table), Action: r.Action()}
			view.Groups = append(view.Groups, group)
		}
		shown := newRow(r)
		if links.CSV != "" {
			shown.leaveLargeValuesToCSV()
		}
		group.Rows = append(group.Rows, shown)
	}
	return view
}

func newRow(r effectrows.Row) row {
	values := r.After
	if r.Action() == effectrows.Delete {
		values = r.Before
	}
	view := row{Changed: map[int]*difference{}}
	for i, name := range r.Table.Columns {
		view.Values = append(view.Values, namedValue{name, valueOf(values[i])})
		if r.Action() != effectrows.Update {
			continue
		}
		if slices.Contains(r.Table.Key, name) || len(r.Table.Key) == 0 && i < keylessColumns {
			key := valueOf(r.Before[i])
			key.Whole = ""
			view.Key = append(view.Key, namedValue{name, key})
		}
		// Values that differ are shown, whatever Changed says.
		if slices.Contains(r.Changed, i) || !equal(r.Before[i], r.After[i]) {
			view.Changed[i] = new(compare(name, r.Before[i], r.After[i]))
		}
	}
	return view
}

func (r row) leaveLargeValuesToCSV() {
	leave := func(v *value) {
		if len(v.Whole) > maxWhole {
			v.Whole, v.InCSV = "", true
		}
	}
	for i := range r.Values {
		leave(&r.Values[i].Value)
	}
	for _, changed := range r.Changed {
		leave(&changed.Before)
		leave(&changed.After)
	}
}
