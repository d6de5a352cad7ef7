// Package effectrows gives the rows of all the tables of a tool.Effect as one
// list: in pages, as JSON and as CSV.
package effectrows

import (
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A Row is one changed row of a Table.
type Row struct {
	Table *tool.TableChange
	tool.RowChange
}

// Action is what happens to a Row.
type Action string

// The actions.
const (
	Insert Action = "insert"
	Update Action = "update"
	Delete Action = "delete"
)

// Action says what happens to the row.
func (r Row) Action() Action {
	switch {
	case r.Before == nil:
		return Insert
	case r.After == nil:
		return Delete
	default:
		return Update
	}
}

// Check returns an error if a provider's row doesn't fit its table.
func (r Row) Check() error {
	width := len(r.Table.Columns)
	fits := func(values []*string) bool { return values == nil || len(values) == width }
	outside := func(position int) bool { return position < 0 || position >= width }
	if r.Before == nil && r.After == nil || !fits(r.Before) || !fits(r.After) || slices.ContainsFunc(r.Changed, outside) {
		return fmt.Errorf("a row of %s does not fit its %d columns", r.Table.Table, width)
	}
	return nil
}

func (r Row) changedColumns() []string {
	names := make([]string, len(r.Changed))
	for i, position := range r.Changed {
		names[i] = r.Table.Columns[position]
	}
	return names
}

// A Page is at most Limit rows of Total, after the first Offset.
type Page struct {
	Total, Offset, Limit int
	Rows                 []Row
}

// PageOf returns a page of the rows of an effect that a provider has just made, table by table.
func PageOf(effect *tool.Effect, offset, limit int) Page {
	page := Page{Offset: offset, Limit: limit}
	for i := range effect.Tables {
		table := &effect.Tables[i]
		if table.Rows == nil {
			continue
		}
		for change := range table.Rows {
			if page.Total >= offset && len(page.Rows) < limit {
				page.Rows = append(page.Rows, Row{table, change})
			}
			page.Total++
		}
	}
	return page
}
