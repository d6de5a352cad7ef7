package rights

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/query"
)

func (r *queryReader) grouping(args map[string]any) query.Grouping {
	before := len(r.problems)
	g := query.Grouping{By: r.keys(args["group_by"]), Measures: r.measures(list(args["measures"]))}
	if len(r.problems) == before { // or else the order may name what was refused
		g.Order = r.groupOrder(g)
	}
	return g
}

func (r *queryReader) keys(given any) (all []query.Key) {
	// The schema admits text here, so the gateway leaves a list in JSON text as it is.
	if text, isText := given.(string); isText {
		given = unquotedList(text)
	}
	items, isList := given.([]any)
	if !isList && !blank(given) {
		items = []any{given}
	}
	for i, item := range items {
		at, name := fmt.Sprint("aggregate.group_by.", i), item
		bucket, _ := object(item)["bucket"].(string)
		if object(item) != nil {
			name = object(item)["field"]
		}
		k := query.Key{Path: r.clearPath(at, name), Bucket: query.Bucket(bucket)}
		twin := slices.IndexFunc(all, func(other query.Key) bool { return slices.Equal(other.Path, k.Path) })
		switch {
		case k.Path == nil:
		case bucket != "" && !slices.Contains(query.Buckets(), bucket):
			r.refuse(at+".bucket", "must be one of "+strings.Join(query.Buckets(), ", "))
		case bucket != "" && k.Path.Field().Kind != model.Date && k.Path.Field().Kind != model.Datetime:
			r.refuse(at+".bucket", fmt.Sprintf("takes a date or a time, and %s is a %s field: leave it out", k.Path, k.Path.Field().Kind))
		case twin < 0:
			all = append(all, k)
		case all[twin].Bucket != k.Bucket:
			r.refuse(at, fmt.Sprintf("has %s again, which can be a key only once: keep the finer bucket", k.Path))
		}
	}
	return all
}

func (r *queryReader) measures(items []any) (all []query.Measure) {
	for i, item := range items {
		at, name := fmt.Sprint("aggregate.measures.", i, ".field"), object(item)["field"]
		var m query.Measure
		if m.Op, _ = object(item)["op"].(string); !blank(name) {
			m.Path = r.clearPath(at, name)
		}
		switch {
		case blank(name) && m.Op != query.CountOf:
			r.refuse(at, "is required, but for count")
		case !blank(name) && m.Path == nil:
		case (m.Op == query.Sum || m.Op == query.Avg) && !m.Path.Field().Numeric():
			r.refuse(at, "must be a number, decimal or money field for "+m.Op)
		case !slices.ContainsFunc(all, func(other query.Measure) bool { return other.Name() == m.Name() }):
			all = append(all, m)
		}
	}
	if len(all) == 0 {
		return []query.Measure{{Op: query.CountOf}}
	}
	return all
}

// groupOrder takes a key before a measure of the same name.
func (r *queryReader) groupOrder(g query.Grouping) (all []query.GroupOrder) {
	var columns []string
	for _, k := range g.By {
		columns = append(columns, k.Path.String())
	}
	for _, m := range g.Measures {
		columns = append(columns, m.Name())
	}
	for i, item := range list(r.Args["order"]) {
		name, _ := object(item)["field"].(string)
		if column := slices.Index(columns, name); column >= 0 {
			all = append(all, query.GroupOrder{Column: column, Desc: object(item)["dir"] == "desc"})
		} else {
			r.refuse(fmt.Sprint("order.", i, ".field"), "sorts groups, so it must name a field of group_by or a measure: "+strings.Join(columns, ", "))
		}
	}
	return all
}
