package totals

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/internal/records"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// Choices fill the page's three select elements.
type Choices struct {
	GroupBy, Measure []ChoiceGroup
	Per              []records.Choice
}

// A ChoiceGroup is an optgroup.
type ChoiceGroup struct {
	Label   string
	Choices []records.Choice
}

var (
	buckets = []string{"day", "week", "month", "quarter", "year", "age"}

	errNoChoice = &records.Refusal{Outcome: dispatch.Denied, Message: "these records can't be grouped or measured that way, or no longer can: open Totals from their list, and choose again"}
)

// choose reads the person's choices. Those left open are what most would ask first.
func choose(cl *records.Client, m *records.Model, query url.Values) (c Choices, a records.Aggregate, err error) {
	key, bucket := cl.Reach(m, cmp.Or(query.Get("group"), firstKey(cl, m))), cmp.Or(query.Get("per"), "month")
	measure := cmp.Or(query.Get("measure"), firstMeasure(m))
	if key == nil || !groups(key) || !slices.Contains(buckets, bucket) {
		return c, a, errNoChoice
	}
	for _, b := range buckets {
		c.Per = append(c.Per, records.Choice{Value: b, Label: prose.Capital(b), Chosen: b == bucket})
	}
	c.GroupBy = keyChoices(cl, m, key.Name)
	for _, set := range measuresOf(m) {
		group := ChoiceGroup{Label: set.label}
		for _, one := range set.measures {
			group.Choices = append(group.Choices, records.Choice{Value: one.Name(), Label: MeasureLabel(one), Chosen: one.Name() == measure})
			if one.Name() == measure {
				a.Measures = []records.Measure{one}
			}
		}
		if group.Choices != nil {
			c.Measure = append(c.Measure, group)
		}
	}
	if a.Measures == nil {
		return c, a, errNoChoice
	}
	if measure != "count" {
		a.Measures = append(a.Measures, records.Measure{Op: "count"})
	}
	if a.Keys = []records.Key{{Field: key}}; isDate(key) {
		a.Keys[0].Bucket = bucket
	} else if key.Kind == recordapi.Ref || key.Kind == recordapi.Text {
		a.Order = descending(measure)
	}
	return c, a, nil
}

func isDate(f *records.Field) bool { return f.Kind == recordapi.Date || f.Kind == recordapi.Datetime }

// groups leaves out what is seldom the same in two records.
func groups(f *records.Field) bool {
	return !f.Secret() && f.Kind != recordapi.Longtext && f.Kind != recordapi.Sequence && f.Kind != recordapi.Money
}

// firstKey is a date, that of its record for a line, or else a select.
func firstKey(cl *records.Client, m *records.Model) string {
	paths := pathsOf(m, "")
	if ref := cl.Reach(m, m.Parent); ref != nil {
		paths = append(paths, pathsOf(cl.Model(ref.To), ref.Name+".")...)
	}
	for _, kind := range []recordapi.Kind{recordapi.Date, recordapi.Select} {
		for _, path := range paths {
			if f := cl.Reach(m, path); f != nil && f.Kind == kind {
				return path
			}
		}
	}
	return "created_at"
}

// firstMeasure is the first amount that is worked out, as a line's is, or else the first of any.
func firstMeasure(m *records.Model) string {
	amounts := slices.DeleteFunc(slices.Clone(m.Fields), func(f *records.Field) bool { return f.Kind != recordapi.Money || f.Secret() })
	if len(amounts) == 0 {
		return "count"
	}
	return "sum_" + amounts[max(slices.IndexFunc(amounts, func(f *records.Field) bool { return f.ReadOnly }), 0)].Name
}

func pathsOf(m *records.Model, prefix string) (paths []string) {
	for i := 0; m != nil && i < len(m.Fields); i++ {
		paths = append(paths, prefix+m.Fields[i].Name)
	}
	return paths
}

// keyChoices has the model's own fields, and then those behind each ref.
func keyChoices(cl *records.Client, m *records.Model, chosen string) (all []ChoiceGroup) {
	add := func(label string, paths []string) {
		group := ChoiceGroup{Label: label}
		for _, path := range paths {
			if f := cl.Reach(m, path); f != nil && groups(f) {
				group.Choices = append(group.Choices, records.Choice{Value: path, Label: f.Label, Chosen: path == chosen})
			}
		}
		if group.Choices != nil {
			all = append(all, group)
		}
	}
	add(m.Label, append(pathsOf(m, ""), "created_at"))
	for _, ref := range m.Fields {
		add(ref.Label, pathsOf(cl.Model(ref.To), ref.Name+"."))
	}
	offered := func(g ChoiceGroup) bool {
		return slices.ContainsFunc(g.Choices, func(c records.Choice) bool { return c.Chosen })
	}
	if !slices.ContainsFunc(all, offered) { // an address may go through more refs
		add("Other", []string{chosen})
	}
	return all
}

type measureSet struct {
	label    string
	measures []records.Measure
}

func measuresOf(m *records.Model) []measureSet {
	sets := []measureSet{{"Count", []records.Measure{{Op: "count"}}}}
	for _, op := range [][2]string{{"sum", "Sum"}, {"avg", "Average"}, {"min", "Lowest"}, {"max", "Highest"}} {
		set := measureSet{label: op[1]}
		for _, f := range m.Fields {
			if f.Numeric() && !f.Secret() && (op[0] != "sum" || !f.Percent) {
				set.measures = append(set.measures, records.Measure{Op: op[0], Field: f})
			}
		}
		sets = append(sets, set)
	}
	return sets
}
