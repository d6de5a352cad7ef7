package totals

import (
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/records"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// A search is the arguments of a report.
type search struct {
	Filter, Order []any
	Text          string
	Limit         int
	Aggregate     struct {
		// GroupBy is one item or a list. An item is a path, or an object with a bucket.
		GroupBy  any `json:"group_by"`
		Measures []struct{ Op, Field string }
	}
}

func findReport(cl *records.Client, m *records.Model, name string) (*recordapi.Grouping, records.Aggregate, error) {
	var s search
	report, err := m.Report(name, &s)
	if err != nil {
		return nil, records.Aggregate{}, err
	}
	a, err := s.aggregate(cl, m)
	return report, a, err
}

// OtherTotals is the address at which the records of the Report can be grouped in
// other ways. It starts from the report's first key and measure, if those are on offer.
func (t *Totals) OtherTotals() string {
	query := []string{"report", "", "within", t.Report.Name}
	if len(t.Keys) > 0 && groups(t.Keys[0].Field) {
		query = append(query, "group", t.Keys[0].Name, "per", t.Keys[0].Bucket)
	}
	for _, set := range measuresOf(t.Model) {
		if name := t.Measures[0].Name(); slices.ContainsFunc(set.measures, func(m records.Measure) bool { return m.Name() == name }) {
			query = append(query, "measure", name)
		}
	}
	return t.Model.Path() + "/totals" + t.QueryWith(query...)
}

// aggregate gives ErrNotFound if the person may not read one of the fields.
func (s search) aggregate(cl *records.Client, m *records.Model) (records.Aggregate, error) {
	a := records.Aggregate{Filter: s.Filter, Order: s.Order, Text: s.Text, Limit: s.Limit}
	items, isList := s.Aggregate.GroupBy.([]any)
	if !isList && s.Aggregate.GroupBy != nil {
		items = []any{s.Aggregate.GroupBy}
	}
	for _, item := range items {
		var key records.Key
		path, _ := item.(string)
		if object, ok := item.(map[string]any); ok {
			path, _ = object["field"].(string)
			key.Bucket, _ = object["bucket"].(string)
		}
		if key.Field = cl.Reach(m, path); key.Field == nil {
			return a, records.ErrNotFound
		}
		a.Keys = append(a.Keys, key)
	}
	for _, measure := range s.Aggregate.Measures {
		f := cl.Reach(m, measure.Field)
		if f == nil && measure.Field != "" {
			return a, records.ErrNotFound
		}
		a.Measures = append(a.Measures, records.Measure{Op: measure.Op, Field: f})
	}
	if a.Measures == nil {
		a.Measures = []records.Measure{{Op: "count"}}
	}
	return a, nil
}

// A ReportLink leads to a module's report.
type ReportLink struct{ Label, Description, Address string }

// Reports are those of a model and of its lines.
func Reports(cl *records.Client, m *records.Model) (links []ReportLink) {
	for _, of := range []*records.Model{m, cl.Model(m.Lines)} {
		for i := 0; of != nil && i < len(of.Reports); i++ {
			r := of.Reports[i]
			links = append(links, ReportLink{r.Label, r.Description, of.Path() + "/totals?report=" + r.Name})
		}
	}
	return links
}
