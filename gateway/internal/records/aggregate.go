package records

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math/big"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// An Aggregate asks for totals of a list's records.
type Aggregate struct {
	Keys     []Key
	Measures []Measure

	// Filter and Text narrow the list further. They, Order and Limit are the
	// search's own arguments.
	Filter, Order []any
	Text          string
	Limit         int
}

// A Key is a Reach to group by. A date's may have a Bucket, such as month.
type Key struct {
	*Field
	Bucket string
}

// A Measure is count, or sum, avg, min or max of a Reach.
type Measure struct {
	Op    string
	Field *Field
}

// Name is how the search's answer and its order call the measure.
func (m Measure) Name() string {
	if m.Field == nil {
		return m.Op
	}
	return m.Op + "_" + m.Field.Name
}

// A Group has a Cell for each Key, and a Figure for each Measure.
type Group struct {
	// Currency is empty unless money is measured.
	Currency string
	Cells    []Cell
	Figures  []Figure

	// Values are its keys as the search spells them.
	Values []string
}

// A Figure has an exact Text, and a Size for drawing.
type Figure struct {
	Text string
	Size float64
}

// Groups also reports whether more follow.
func (cl *Client) Groups(ctx context.Context, l *List, a Aggregate) (groups []Group, truncated bool, err error) {
	var answer struct {
		Groups    []record
		Currency  string
		Truncated bool
	}
	if err := cl.ask(ctx, "the search", l.Model.Name+"__search", a.arguments(l), &answer); err != nil {
		return nil, false, err
	}
	keys, fields := make([]record, len(answer.Groups)), make([]*Field, len(a.Keys))
	for i, g := range answer.Groups {
		keys[i], _ = g["key"].(map[string]any)
	}
	for i, k := range a.Keys {
		fields[i] = k.Field
	}
	names, err := cl.names(ctx, fields, keys)
	for i, g := range answer.Groups {
		group := Group{Currency: cmp.Or(g.text("currency"), answer.Currency)}
		for _, f := range fields {
			group.Cells, group.Values = append(group.Cells, cl.cell(f, keys[i], names)), append(group.Values, keys[i].text(f.Name))
		}
		for _, m := range a.Measures {
			group.Figures = append(group.Figures, m.figure(g, group.Currency))
		}
		groups = append(groups, group)
	}
	return groups, answer.Truncated, err
}

func (a Aggregate) arguments(l *List) arguments {
	keys, measures, filters := []any{}, []arguments{}, slices.Concat(a.Filter, l.filters)
	for _, k := range a.Keys {
		if k.Bucket == "" {
			keys = append(keys, k.Name)
		} else {
			keys = append(keys, arguments{"field": k.Name, "bucket": k.Bucket})
		}
	}
	for _, m := range a.Measures {
		if m.Field == nil {
			measures = append(measures, arguments{"op": m.Op})
		} else {
			measures = append(measures, arguments{"op": m.Op, "field": m.Field.Name})
		}
	}
	args := maps.Clone(l.args)
	args["aggregate"], args["limit"] = arguments{"group_by": keys, "measures": measures}, cmp.Or(a.Limit, maxLimit)
	if len(filters) > 0 {
		args["filter"] = filters
	}
	if len(a.Order) > 0 {
		args["order"] = a.Order
	}
	if a.Text != "" {
		args["text"] = a.Text + " " + record(args).text("text")
	}
	return args
}

func (m Measure) figure(g record, currency string) Figure {
	n, numeric := g[m.Name()].(json.Number)
	size, _ := n.Float64()
	if m.Op == "count" {
		return Figure{n.String(), size}
	}
	f, r := *m.Field, record{m.Field.Name: g[m.Name()]}
	if exact, ok := new(big.Rat).SetString(n.String()); numeric && ok && f.Kind == recordapi.Money {
		r[f.Name] = json.Number(exact.FloatString(0)) // an average may have a fraction of the smallest unit
		if currency != "" {
			f.Currency, f.companyCurrency = "", currency
		}
	}
	return Figure{f.show(r), size}
}
