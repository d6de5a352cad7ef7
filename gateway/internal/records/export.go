package records

import (
	"context"
	"encoding/csv"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// Export writes every record of a list as CSV that an import reads, oldest
// first. It holds one page at a time, and writes nothing before it has the first.
func (cl *Client) Export(ctx context.Context, m *Model, query url.Values, w io.Writer) error {
	l, err := cl.readQuery(ctx, m, query)
	if err != nil {
		return err
	}
	args, filters := l.args, l.filters
	fields := append([]*Field{cl.Reach(m, "id")}, m.readable()...)
	cells, asStored := make([]string, len(fields)), make([]bool, len(fields))
	for i, f := range fields {
		// Without its currency, an amount's decimals are unknown.
		cells[i], asStored[i] = f.Header(), f.Currency != "" && cl.Reach(m, f.Currency) == nil
		if asStored[i] {
			cells[i] = f.Name
		}
	}
	cells[0] = "\ufeff" + cells[0] // or Excel would not take it for UTF-8
	out, rows := csv.NewWriter(w), [][]string{cells}
	args["filter"], args["order"] = filters, orderBy("id", "asc")
	claim := memory.Of(ctx)
	for limit, before := exportPage(fields), claim.Held(); ; claim.Settle(before) {
		args["limit"] = limit
		found, err := cl.find(ctx, m, args)
		if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.class == memory.ClassTooLarge && limit > 1 {
			limit = max(1, limit/4)
			continue
		}
		if err == nil {
			err = cl.addCurrencies(ctx, m, found)
		}
		if err != nil {
			return err
		}
		for _, r := range found {
			row := make([]string, len(fields))
			for i, f := range fields {
				if row[i] = f.exported(r); asStored[i] {
					row[i] = r.text(f.Name)
				}
			}
			rows = append(rows, row)
		}
		if err := out.WriteAll(rows); err != nil || len(found) < limit {
			return err
		}
		rows, args["filter"] = nil, append(slices.Clip(filters), filter{"id", "gt", found[len(found)-1].id()})
	}
}

// exportPage is short for long texts, as a slow download holds its page.
func exportPage(fields []*Field) int {
	if slices.ContainsFunc(fields, func(f *Field) bool { return f.Kind == recordapi.Longtext }) {
		return maxLimit / 10
	}
	return maxLimit
}

// exported spells a value so that an import has only one reading of it.
func (f *Field) exported(r record) string {
	switch {
	case r[f.Name] == nil:
		return ""
	case f.Percent:
		return f.bareFigure(r) + "%"
	case f.Kind == recordapi.Decimal:
		return csvfile.Unambiguous(f.bareFigure(r))
	case f.Numeric():
		return f.bareFigure(r)
	default:
		return csvfile.Guard(r.text(f.Name))
	}
}

// Header names the field in a CSV. It tells an import that an amount is in major
// units, and a rate in percent.
func (f *Field) Header() string {
	switch {
	case f.Kind == recordapi.Money:
		return strings.TrimSuffix(f.Name, "_minor")
	case f.Percent:
		return strings.TrimSuffix(f.Name, "_bp")
	default:
		return f.Name
	}
}
