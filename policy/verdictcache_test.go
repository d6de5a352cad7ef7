package policy_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/policy"
)

// Every case, with some digits changed, gets the same verdict from a policy that
// has just decided the original as from one that has decided nothing like it.
func TestTheCacheChangesNoVerdict(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	redigit := func(r rune) rune {
		if '0' <= r && r <= '9' && random.IntN(2) == 0 {
			return '0' + random.Int32N(10)
		}
		return r
	}
	for _, path := range suitePaths(t) {
		s := load[suite](t, path)
		used, unused, catalog := parse(t, s.Policy).Databases[0].Policy, parse(t, s.Policy).Databases[0].Policy, loadCatalog(t, s.Catalog)
		for _, c := range s.Cases {
			for _, sql := range []string{c.SQL, c.SQL + " WHERE id = 10 AND t1 IN (2, 0x3, -4) ORDER BY 1 LIMIT 1000"} {
				for range 3 {
					req := policy.Request{SQL: sql, MayWrite: !c.Reader, Tenant: *cmp.Or(c.Tenant, &s.Tenant)}
					used.Decide(catalog, req)
					req.SQL = strings.Map(redigit, sql)
					unused.Decide(policy.NewCatalog(nil, nil), policy.Request{}) // another catalog empties the cache
					if got, want := used.Decide(catalog, req), unused.Decide(catalog, req); got.SQL != want.SQL || !want.Writes && !reflect.DeepEqual(got, want) {
						t.Fatalf("%s: after %q,\n got %+v\nwant %+v", path, sql, got, want)
					}
				}
			}
		}
	}
}

func TestOnlyAVerdictOfBoundedSizeIsKept(t *testing.T) {
	for partitions, want := range map[int]bool{10: true, 5000: false} {
		relations := []policy.Relation{{Schema: "public", Name: "events", Kind: policy.KindPartitionedTable, Columns: []string{"id"}}}
		for i := range partitions {
			relations = append(relations, policy.Relation{
				Schema: "public", Name: fmt.Sprint("events_", i), Kind: policy.KindTable, Parents: []policy.Name{{Schema: "public", Name: "events"}},
			})
		}
		p, catalog := parse(t, "table_access: {tables: {cards: deny}}").Databases[0].Policy, policy.NewCatalog([]string{"public"}, relations)
		first := p.Decide(catalog, policy.Request{SQL: "SELECT id FROM events WHERE id = 1"})
		second := p.Decide(catalog, policy.Request{SQL: "SELECT id FROM events WHERE id = 2"})
		if kept := &first.Relies.Relatives[0] == &second.Relies.Relatives[0]; kept != want {
			t.Errorf("with %d partitions, kept = %v", partitions, kept)
		}
	}
}
