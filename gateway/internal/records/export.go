package records

import (
	"context"
	"encoding/csv"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// Export writes every record of a list as CSV that an import reads, oldest
// first. It holds one page at a time, and writes nothing before it has the first.
func (cl *Client) Export(ctx context.Context, m *Model, query url.Values, w io.Writer) error {
	_, args, filters, err := cl.readQuery(ctx, m, query)
	if err != nil {
		return err
	}
	fields := append([]*Field{{Field: recordapi.Field{Name: "id"}}}, m.readable()...)
	cells := make([]string, len(fields))
	for i, f := range fields {
		cells[i] = f.Header()
	}
	cells[0] = "\ufeff" + cells[0] // or Excel would not take it for UTF-8
	out, rows := csv.NewWriter(w), [][]string{cells}
	args["filter"], args["order"], args["limit"] = filters, orderBy("id", "asc"), maxLimit
	for {
		found, err := cl.find(ctx, m, args)
		if err != nil {
			return err
		}
		for _, r := range found {
			row := make([]string, len(fields))
			for i, f := range fields {
				if row[i] = csvfile.Guard(r.text(f.Name)); f.numeric() {
					row[i] = strings.ReplaceAll(f.show(r), ",", "")
				}
			}
			rows = append(rows, row)
		}
		if err := out.WriteAll(rows); err != nil || len(found) < maxLimit {
			return err
		}
		rows, args["filter"] = nil, append(slices.Clip(filters), filter{"id", "gt", found[len(found)-1].id()})
	}
}

// Header names the field in a CSV. It tells an import that an amount is in major units.
func (f *Field) Header() string {
	if f.Kind == recordapi.Money {
		return strings.TrimSuffix(f.Name, "_minor")
	}
	return f.Name
}
