package store_test

import (
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestReplanKeepsNoStatement(t *testing.T) {
	s := storetest.Open(t, store.Config{URL: storetest.Database(t), SecretKey: strings.Repeat("5a", 32)})
	const countItself = `SELECT COUNT(*) FROM pg_prepared_statements WHERE statement = $1`
	scan := func(row store.Row) (n int, err error) {
		err = row.Scan(&n)
		return n, err
	}
	check := func(r store.Reader) {
		for query, want := range map[string]int{countItself: 1, countItself + store.Replan: 0} {
			one, err := scan(r.QueryRow(t.Context(), query, query))
			must(t, err)
			all, err := store.Collect(t.Context(), r, scan, query, query)
			must(t, err)
			if one != want || all[0] != want {
				t.Errorf("%T keeps %d and %d statements for %q, want %d", r, one, all[0], query, want)
			}
		}
	}
	check(s)
	must(t, s.Write(t.Context(), func(tx *store.Tx) error {
		check(tx)
		return nil
	}))
}
