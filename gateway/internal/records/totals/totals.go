// Package totals works out the Totals page of a list: what its records can be
// grouped by and measured in, and the table for one such choice or for a
// module's report. The search command does the adding, through package records.
package totals

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/records"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// Totals answer one question about a list. Its query is the list's, with either
// report, or group, per and measure.
type Totals struct {
	*records.List
	records.Aggregate

	// Report is nil if the person chose the grouping, from the Choices.
	Report *recordapi.Grouping
	Choices

	// Sections has one for each currency, or else one for all. It is empty if no record matches.
	Sections  []Section
	Truncated bool
}

// A Section never mixes currencies.
type Section struct {
	Currency string
	Groups   []records.Group

	// All is of every matching record, also of those in groups that were cut off.
	All []records.Figure

	// Bars are the groups of the first key alone, for a chart.
	Bars []records.Group
}

// Read asks the question that a query stands for.
func Read(ctx context.Context, cl *records.Client, m *records.Model, query url.Values) (*Totals, error) {
	var err error
	t := &Totals{}
	if name := query.Get("report"); name != "" {
		t.Report, t.Aggregate, err = findReport(cl, m, name)
	} else {
		t.Choices, t.Aggregate, err = choose(cl, m, query)
	}
	if err != nil {
		return nil, err
	}
	// A range goes by the date that is grouped by, unless the person chose another.
	if len(t.Keys) > 0 && t.Keys[0].Kind == recordapi.Date && query.Get("date")+query.Get("from")+query.Get("to") == "" {
		query = maps.Clone(query)
		query.Set("date", t.Keys[0].Name)
	}
	if t.List, err = cl.Narrow(ctx, m, query); err != nil {
		return nil, err
	}
	return t, t.addSections(ctx, cl)
}

func (t *Totals) addSections(ctx context.Context, cl *records.Client) error {
	groups, truncated, err := t.groups(ctx, cl, t.Aggregate)
	if t.Truncated = truncated; err != nil || len(groups) == 0 {
		return err
	}
	// Averages and extremes don't add up, so each coarser level is asked for.
	coarser := func(keys int) ([]records.Group, error) {
		if keys >= len(t.Keys) {
			return slices.Clone(groups), nil
		}
		a := t.Aggregate
		a.Keys, a.Order, a.Limit = a.Keys[:keys], nil, 0
		found, _, err := t.groups(ctx, cl, a)
		return found, err
	}
	all, err := coarser(0)
	if err != nil {
		return err
	}
	bars, err := coarser(1)
	for _, total := range all {
		s := Section{Currency: total.Currency, All: total.Figures}
		if len(t.Keys) > 0 {
			s.Groups, s.Bars = t.arrange(groups, s.Currency), t.arrange(bars, s.Currency)
		}
		t.Sections = append(t.Sections, s)
	}
	// The company's own currency comes first.
	if i := slices.IndexFunc(t.Sections, func(s Section) bool { return s.Currency == cl.Locale.Currency }); i > 0 {
		t.Sections = slices.Concat(t.Sections[i:i+1], t.Sections[:i], t.Sections[i+1:])
	}
	return err
}

// groups keeps the latest periods if they are too many.
func (t *Totals) groups(ctx context.Context, cl *records.Client, a records.Aggregate) ([]records.Group, bool, error) {
	groups, truncated, err := cl.Groups(ctx, t.List, a)
	if truncated && a.Order == nil && a.Limit == 0 && len(a.Keys) == 1 && a.Keys[0].Bucket != "" {
		a.Order = descending(a.Keys[0].Name)
		groups, truncated, err = cl.Groups(ctx, t.List, a)
		slices.Reverse(groups)
	}
	return groups, truncated, err
}

func descending(field string) []any { return []any{map[string]string{"field": field, "dir": "desc"}} }

// arrange picks the groups of one currency, and words their keys.
func (t *Totals) arrange(all []records.Group, currency string) (groups []records.Group) {
	for _, g := range all {
		if g.Currency != currency {
			continue
		}
		g.Cells = slices.Clone(g.Cells)
		for i, value := range g.Values {
			if bucket := t.Keys[i].Bucket; bucket != "" && value != "" {
				g.Cells[i].Text = periodLabel(bucket, value)
			}
			if value == "" {
				g.Cells[i] = records.Cell{Field: &records.Field{}, Text: "No " + strings.ToLower(ownLabel(t.Keys[i].Field))}
			}
		}
		groups = append(groups, g)
	}
	// Options have an order of their own, such as the stages of a lead.
	if options := t.Keys[0].Options; options != nil && t.Order == nil {
		place := func(g records.Group) uint { return uint(slices.Index(options, g.Values[0])) } // which puts an empty one last
		slices.SortStableFunc(groups, func(a, b records.Group) int { return cmp.Compare(place(a), place(b)) })
	}
	return groups
}

// ownLabel leaves out the way to a field.
func ownLabel(f *records.Field) string {
	steps := strings.Split(f.Label, records.StepSeparator)
	return steps[len(steps)-1]
}

// Title names the question.
func (t *Totals) Title() string {
	if t.Report != nil {
		return t.Report.Label
	}
	return MeasureLabel(t.Measures[0]) + " by " + strings.ToLower(ownLabel(t.Keys[0].Field))
}

// MeasureLabel heads a measure's column.
func MeasureLabel(m records.Measure) string {
	switch {
	case m.Field == nil:
		return "Records"
	case m.Op == "sum":
		return m.Field.Label
	default:
		return map[string]string{"count": "Records with", "avg": "Average", "min": "Lowest", "max": "Highest"}[m.Op] + " " + strings.ToLower(m.Field.Label)
	}
}
