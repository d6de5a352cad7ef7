package search

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/joins"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/visible"
	"github.com/gatehouse/gatehouse/policy"
)

// tablesOf takes for each table its name and its columns. Its place is its oid.
func tablesOf(specs ...string) (tables []*visible.Table) {
	for i, spec := range specs {
		fields := strings.Fields(spec)
		schema, name, _ := strings.Cut(fields[0], ".")
		table := &visible.Table{Name: policy.Name{Schema: schema, Name: name}, OID: uint32(i)}
		for _, column := range fields[1:] {
			table.Columns = append(table.Columns, visible.Column{Name: column})
		}
		tables = append(tables, table)
	}
	return tables
}

func indexOf(specs ...string) *Index {
	tables := tablesOf(specs...)
	return NewIndex(tables, joins.Of(tables), nil)
}

func TestSearch(t *testing.T) {
	index := indexOf(
		"fleet.crew id name", "fleet.duty crew_id trip_id", "fleet.port id name", "fleet.ship id tonnage", "fleet.trip id ship_id port_id",
		"fleet.Größe id", "shop.customers id name", "shop.port id vintage", "shop.salesorderline id qty", "shop.HTTPRequests id",
		"ward.doctors id", "ward.drugs id",
	)
	for question, want := range map[string]string{
		"Which crews were on the ship with the most tonnage?": "fleet.ship fleet.crew fleet.duty fleet.trip",
		"the vintage of each port":                            "shop.port",
		"trips by port":                                       "fleet.trip fleet.port",
		"order lines":                                         "shop.salesorderline",
		"quantities":                                          "shop.salesorderline",
		"our clients":                                         "shop.customers",
		"custommers":                                          "shop.customers",
		"physicians":                                          "ward.doctors",
		"medication":                                          "ward.drugs",
		"a request":                                           "shop.HTTPRequests",
		"GRÖßE":                                               "fleet.Größe",
	} {
		var got []string
		for _, hit := range Search(question, len(strings.Fields(want)), Scope{Index: index}) {
			got = append(got, hit.Table.String())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", question, got, want)
		}
	}
}

func TestSlipsAreNotOtherWords(t *testing.T) {
	for pair, want := range map[string]bool{
		"custmer customer": true, "cutsomer customer": true, "suplier supplier": true, "calender calendar": true, "invoces invoice": true,
		"warehouxe warehouse": true, "diagnostic diagnoses": true,
		"ticket ticker": false, "tickets ticker": false, "contact contract": false, "county country": false, "marker market": false,
	} {
		asked, table, _ := strings.Cut(pair, " ")
		if got := len(Search(asked, 1, Scope{Index: indexOf("s." + table)})) == 1; got != want {
			t.Errorf("%s finds %s: %v", asked, table, got)
		}
	}
}

func TestDatabasesAreRankedTogether(t *testing.T) {
	// Among so many tables of its own, any word would seem rare.
	large := []string{"public.customers id", "public.sales id customer_id"}
	for i := range 100 {
		large = append(large, fmt.Sprintf("public.t%d id", i))
	}
	small := indexOf("public.customer id", "public.invoice id customer_id")
	var got []string
	for _, hit := range Search("customers and their invoices", 2, Scope{Index: indexOf(large...)}, Scope{Index: small}) {
		got = append(got, fmt.Sprint(hit.Scope, " ", hit.Table.Name.Name))
	}
	if want := []string{"1 invoice", "1 customer"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnIndexIsTheSameWhateverCameBefore(t *testing.T) {
	postings := func(x *Index) map[string]bool {
		all := map[string]bool{}
		for _, term := range x.terms {
			all[fmt.Sprint(term.word, term.named)] = true
			for _, p := range term.postings {
				all[fmt.Sprint(term.word, p)] = true
			}
		}
		return all
	}
	specs := []string{"s.tblcrew id name", "s.tblduty crew_id port_id", "s.tblport id", "s.tblship id tonnage"}
	for name, change := range map[string]func([]*visible.Table) []*visible.Table{
		"nothing":        func(all []*visible.Table) []*visible.Table { return all },
		"a lost join":    func(all []*visible.Table) []*visible.Table { return all[1:] },
		"a lost prefix":  func(all []*visible.Table) []*visible.Table { all[3].Name.Name = "ship"; return all },
		"a comment":      func(all []*visible.Table) []*visible.Table { all[2].Comment = "By tonnage"; return all },
		"a withheld one": func(all []*visible.Table) []*visible.Table { all[3].Columns[1].Withheld = true; return all },
	} {
		tables := change(tablesOf(specs...))
		got, want := postings(NewIndex(tables, joins.Of(tables), indexOf(specs...))), postings(NewIndex(tables, joins.Of(tables), nil))
		if !maps.Equal(got, want) {
			t.Errorf("after %s:\n%v\n%v", name, got, want)
		}
	}
}
