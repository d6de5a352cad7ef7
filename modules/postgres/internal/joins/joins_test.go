package joins

import (
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/catalog"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/visible"
	"github.com/gatehouse/gatehouse/policy"
)

// tablesOf reads "table column column:type column>table; …". A type is integer unless it is given.
func tablesOf(spec string) (tables []*visible.Table) {
	for one := range strings.SplitSeq(spec, ";") {
		fields := strings.Fields(one)
		t := &visible.Table{Name: policy.Name{Name: fields[0]}}
		for _, field := range fields[1:] {
			field, target, declared := strings.Cut(field, ">")
			name, sqlType, _ := strings.Cut(field+":integer", ":")
			t.Columns = append(t.Columns, visible.Column{Name: name, BaseType: strings.TrimSuffix(sqlType, ":integer")})
			if declared {
				t.ForeignKeys = append(t.ForeignKeys, catalog.ForeignKey{Columns: []string{name}, Table: policy.Name{Name: target}, References: []string{"id"}})
			}
		}
		tables = append(tables, t)
	}
	return tables
}

func TestImpliedJoins(t *testing.T) {
	for spec, want := range map[string]string{
		"categories id; posts id category_id":                                  "category_id=categories.id",
		"Address AddressID; Shop ID BillingAddressID":                          "BillingAddressID=Address.AddressID",
		"customer c_custkey c_name c_phone; orders o_orderkey o_custkey o_sum": "o_custkey=customer.c_custkey",
		"tbl_ship id; tbl_port id; tbl_trip id ship_id":                        "ship_id=tbl_ship.id",
		"port port_code:text; trip id to_port:text transport:text":             "to_port=port.port_code",
		"ship sid; crew cid sid":                                               "sid=ship.sid",
		"ship id; crew id ship_id:uuid":                                        "",
		"ship id name:text; crew id name:text ship_name:text":                  "",
		"fee id; trip id port_fee":                                             "",
		"ship id; port id; trip id ship_id>port port_id home_port_id":          "port_id=port.id",
	} {
		var got []string
		for _, joins := range Of(tablesOf(spec)) {
			for _, j := range joins {
				if j.Implied {
					got = append(got, j.Columns[0]+"="+j.To.Name.Name+"."+j.References[0])
				}
			}
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: got %v, want %s", spec, got, want)
		}
	}
}
