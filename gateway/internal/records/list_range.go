package records

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// A DateRange narrows a list to the days From and To, both included. Either may be empty.
type DateRange struct {
	// Dates are the fields that it can go by.
	Dates    []Choice
	From, To string
}

// dates are those of a model, then those of a line's record, and last any other at the path asked.
func (cl *Client) dates(m *Model, asked string) (dates []*Field) {
	var paths []string
	for _, f := range m.Fields {
		paths = append(paths, f.Name)
	}
	if ref := m.field(m.Parent); ref != nil && cl.Model(ref.To) != nil {
		for _, f := range cl.Model(ref.To).Fields {
			paths = append(paths, ref.Name+"."+f.Name)
		}
	}
	for _, path := range distinct(append(paths, asked)) {
		if f := cl.Reach(m, path); f != nil && f.Kind == recordapi.Date {
			dates = append(dates, f)
		}
	}
	return dates
}

// readRange goes by the first date, unless the query names another.
func (cl *Client) readRange(l *List) error {
	refuse := func(why string) error { return &Refusal{Outcome: dispatch.Denied, Message: why} }
	asked := l.Param("date")
	dates := cl.dates(l.Model, asked)
	chosen := slices.IndexFunc(dates, func(f *Field) bool { return f.Name == asked || asked == "" })
	for i, f := range dates {
		l.Dates = append(l.Dates, Choice{Value: f.Name, Label: f.Label, Chosen: i == chosen})
	}
	for _, end := range []struct {
		param, op string
		day       *string
	}{{"from", "gte", &l.From}, {"to", "lte", &l.To}} {
		typed := strings.TrimSpace(l.Param(end.param))
		if typed == "" {
			continue
		}
		if chosen < 0 {
			return refuse("these records have no such date to go by: open their list, and choose again")
		}
		day, err := dates[chosen].parse(typed, "")
		if err != nil {
			return refuse("“" + end.param + "” " + err.Error())
		}
		*end.day, _ = day.(string)
		l.filters = append(l.filters, filter{dates[chosen].Name, end.op, day})
	}
	if l.To != "" && l.To < l.From {
		return refuse("the range of dates ends before it starts: go back, and correct it")
	}
	return nil
}
