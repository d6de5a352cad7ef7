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
	Folded              bool
	Groups              []*rowGroup
}

// A rowGroup is consecutive rows with one table and action.
type rowGroup struct {
	Table  *tool.TableChange
	Action effectrows.Action
	Rows   []row
}

type row struct {
	// Values are those that the write leaves, or deletes.
	Values []namedValue

	// Only an update has these.
	Key     []namedValue
	Changed []difference
}

func newRowPage(page effectrows.Page, links Links) *rowPage {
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
		if group == nil || group.Table != r.Table || group.Action != r.Action() {
			group = &rowGroup{Table: r.Table, Action: r.Action()}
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
	var view row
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
			changed := compare(name, r.Before[i], r.After[i])
			changed.NotCompared = slices.Contains(r.Table.NotCompared, name)
			view.Changed = append(view.Changed, changed)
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
	for i := range r.Changed {
		leave(&r.Changed[i].Before)
		leave(&r.Changed[i].After)
	}
}
