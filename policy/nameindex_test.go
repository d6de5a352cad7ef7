package policy

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestTheIndexFindsTheTablesThatAScanWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() (name string) {
		parts := []string{"a", "b", "A", "é", "ß", "表", "y", "ies", "es", "person", "people"}
		for range 1 + random.IntN(4) {
			name += parts[random.IntN(len(parts))]
		}
		return name
	}
	relations, seen := []Relation{}, map[string]bool{}
	for range 500 {
		if name := word(); !seen[name] {
			seen[name], relations = true, append(relations, Relation{Schema: "public", Name: name, Kind: KindTable})
		}
	}
	catalog, found := NewCatalog(nil, relations), 0
	for range 500 {
		asked := word()
		var got, want []string
		like := similarTo(asked)
		for _, r := range relations {
			if like(strings.ToLower(r.Name)) {
				want = append(want, r.Name)
			}
		}
		for _, name := range catalog.tablesLike(asked) {
			got = append(got, name.Name)
		}
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("%s: got %v, want %v", asked, got, want)
		}
		found += len(got)
	}
	if found < 500 {
		t.Errorf("only %d names were near one another", found)
	}
}
