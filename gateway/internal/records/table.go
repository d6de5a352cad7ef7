package records

import (
	"context"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

const (
	// maxColumns fit a page beside the name.
	maxColumns = 7

	// maxLimit is the most that a command lists, or takes for one `in`.
	maxLimit = 1000

	// These stand for the name of a record that a ref points at.
	closedName  = "Hidden from you"
	missingName = "Not found"
)

// A Table is records as a page shows them.
type Table struct {
	Columns []Column
	Rows    []Row
}

// A Column has a Link if it can be sorted by, and an Order if it is.
type Column struct {
	*Field
	Link, Order string
}

// A Row is one record.
type Row struct {
	ID, Name, Link string
	Cells          []Cell
}

func idsOf(rows []Row) (ids []string) {
	for _, r := range rows {
		ids = append(ids, r.ID)
	}
	return ids
}

// A Cell is one value. That of a ref has a Link, or else says why it has none.
type Cell struct {
	*Field
	Text, Link string
}

// columns picks what tells records apart at a glance, beside their names.
func (m *Model) columns(but string) []*Field {
	fields := m.where(func(f *Field) bool {
		return !f.Secret() && f.Kind != recordapi.Longtext && (f.Name != m.Display || m.sharesNames()) && f.Name != but
	})
	amounts := m.where(func(f *Field) bool { return f.Kind == recordapi.Money })
	use := func(f *Field) int {
		switch {
		case f.Kind == recordapi.Select:
			return 0
		case slices.ContainsFunc(m.Fields, func(amount *Field) bool { return amount.Currency == f.Name }):
			return 4 // as each amount shows it
		case len(amounts) > 3 && f.Kind == recordapi.Money && f != amounts[0] && f != amounts[2] && f != amounts[len(amounts)-1]:
			return 3 // as it is a step on the way to a total, or to the last, such as what is due
		case f.Required:
			return 1
		case f.Kind == recordapi.Money, f.Kind == recordapi.Date:
			return 2
		default:
			return 3
		}
	}
	best := slices.SortedStableFunc(slices.Values(fields), func(a, b *Field) int { return use(a) - use(b) })
	return slices.DeleteFunc(fields, func(f *Field) bool { return slices.Index(best, f) >= maxColumns })
}

func (cl *Client) table(ctx context.Context, m *Model, fields []*Field, found []record) (Table, error) {
	var t Table
	if err := cl.addCurrencies(ctx, m, found); err != nil {
		return t, err
	}
	names, err := cl.names(ctx, fields, found)
	for _, f := range fields {
		t.Columns = append(t.Columns, Column{Field: f})
	}
	for _, r := range found {
		row := Row{ID: r.id(), Name: m.name(r), Link: m.Path() + "/" + r.id()}
		for _, f := range fields {
			row.Cells = append(row.Cells, cl.cell(f, r, names))
		}
		t.Rows = append(t.Rows, row)
	}
	return t, err
}

func (cl *Client) cell(f *Field, r record, names map[target]string) Cell {
	text := f.show(r)
	switch name, found := names[target{f.To, text}]; {
	case f.Kind != recordapi.Ref || text == "":
		return Cell{Field: f, Text: text}
	case found:
		return Cell{Field: f, Text: name, Link: cl.Model(f.To).Path() + "/" + text}
	case cl.Model(f.To) == nil:
		return Cell{Field: f, Text: closedName}
	default:
		return Cell{Field: f, Text: missingName}
	}
}

// spell gives a value of a form as a page shows it.
func (cl *Client) spell(ctx context.Context, f *Field, value string) (string, error) {
	r := record{f.Name: value}
	if f.Kind == recordapi.Bool {
		r[f.Name] = value == "true"
	}
	names, err := cl.names(ctx, []*Field{f}, []record{r})
	return cl.cell(f, r, names).Text, err
}

type target struct{ model, id string }

// names finds what the records' refs point at, with one call for each model.
func (cl *Client) names(ctx context.Context, fields []*Field, found []record) (map[target]string, error) {
	wanted := map[*Model][]string{}
	for _, f := range fields {
		to := cl.Model(f.To)
		for _, r := range found {
			if id := r.text(f.Name); to != nil && id != "" {
				wanted[to] = append(wanted[to], id)
			}
		}
	}
	names := map[target]string{}
	for m, ids := range wanted {
		targets, err := cl.findByID(ctx, m, ids)
		if err != nil {
			return nil, err
		}
		for _, r := range targets {
			names[target{m.Name, r.id()}] = m.name(r)
		}
	}
	return names, nil
}
