package records

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// Report finds one by its name, and decodes the arguments of its search.
func (m *Model) Report(name string, search any) (*recordapi.Grouping, error) {
	i := slices.IndexFunc(m.Reports, func(r recordapi.Grouping) bool { return r.Name == name })
	if i < 0 {
		return nil, ErrNotFound
	}
	decoder := json.NewDecoder(bytes.NewReader(m.Reports[i].Search))
	decoder.UseNumber()
	if err := decoder.Decode(search); err != nil {
		return nil, fmt.Errorf("report %s: %w", name, err)
	}
	return &m.Reports[i], nil
}

// keepWithinReport applies the filter and the text of the report that the query names, if any.
func (l *List) keepWithinReport() (err error) {
	if l.Param("within") == "" {
		return nil
	}
	var search struct {
		Filter []any
		Text   string
	}
	l.Within, err = l.Model.Report(l.Param("within"), &search)
	if l.filters = append(l.filters, search.Filter...); search.Text != "" {
		l.args["text"] = search.Text + " " + record(l.args).text("text")
	}
	return err
}
