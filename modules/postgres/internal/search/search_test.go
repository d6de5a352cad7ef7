package search

import (
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/joins"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/visible"
	"github.com/gatehouse/gatehouse/policy"
)

func TestSearch(t *testing.T) {
	var tables []*visible.Table
	for _, spec := range []string{
		"fleet.crew id name", "fleet.duty crew_id trip_id", "fleet.port id name", "fleet.ship id tonnage", "fleet.trip id ship_id port_id",
		"fleet.Größe id", "shop.customers id name", "shop.port id vintage", "shop.salesorderline id qty", "shop.HTTPRequests id",
	} {
		fields := strings.Fields(spec)
		schema, name, _ := strings.Cut(fields[0], ".")
		table := &visible.Table{Name: policy.Name{Schema: schema, Name: name}}
		for _, column := range fields[1:] {
			table.Columns = append(table.Columns, visible.Column{Name: column})
		}
		tables = append(tables, table)
	}
	index := NewIndex(tables, joins.Of(tables))
	for question, want := range map[string]string{
		"Which crews were on the ship with the most tonnage?": "fleet.ship fleet.crew fleet.duty fleet.trip",
		"the vintage of each port":                            "shop.port",
		"trips by port":                                       "fleet.trip fleet.port",
		"order lines":                                         "shop.salesorderline",
		"quantities":                                          "shop.salesorderline",
		"our clients":                                         "shop.customers",
		"custommers":                                          "shop.customers",
		"a request":                                           "shop.HTTPRequests",
		"GRÖßE":                                               "fleet.Größe",
	} {
		var got []string
		for _, hit := range index.Search(question, "", len(strings.Fields(want))) {
			got = append(got, hit.Table.String())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", question, got, want)
		}
	}
}
