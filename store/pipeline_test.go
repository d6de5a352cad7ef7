package store_test

import (
	"errors"
	"net/url"
	"reflect"
	"testing"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestAQueuedStatementThatFailsLeavesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s, ctx := storetest.Open(t, cfg), t.Context()
		const insert = `INSERT INTO counters (name, used, ends_at) VALUES ($1, 0, 0)`
		for query, want := range map[string]error{insert: store.ErrDuplicate, `DELETE FROM absent WHERE name = $1`: store.ErrFault} {
			err := s.Write(ctx, func(tx *store.Tx) error {
				tx.Queue(insert, "a")
				tx.Queue(query, "a")
				for _, name := range []string{"b", "c"} { // a caller that ignores errors gets nothing through
					if _, err := tx.Exec(ctx, insert, name); !errors.Is(err, want) {
						t.Errorf("a later statement gives %v, want %v", err, want)
					}
				}
				return nil
			})
			if n := number(t, s, `SELECT count(*) FROM counters`); !errors.Is(err, want) || n != 0 {
				t.Errorf("%d rows were left, and the commit gives %v; want %v", n, err, want)
			}
		}
	})
}

// A transaction's first query travels with BEGIN, and its second goes through pgx's own driver.
func TestAQueryGivesTheSameValuesWithAndWithoutCompany(t *testing.T) {
	s := storetest.Open(t, postgresConfig(t))
	for _, expression := range []string{
		`1`, `2::int8`, `true`, `'a'`, `NULL::int`, `''::bytea`, `'\x00ff'::bytea`, `1.50`, `1.5::float8`, `'2020-01-01'::date`,
		`'{"a":1}'::jsonb`, `'{"a":1}'::json`, `'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid`, `ARRAY[1,2]`, `ARRAY['a','b c']`,
		`int4range(1,3)`, `pg_advisory_xact_lock(5)`,
	} {
		var got [2]any
		must(t, s.Write(t.Context(), func(tx *store.Tx) error {
			return errors.Join(tx.QueryRow(t.Context(), `SELECT `+expression).Scan(&got[0]), tx.QueryRow(t.Context(), `SELECT `+expression).Scan(&got[1]))
		}))
		if !reflect.DeepEqual(got[0], got[1]) {
			t.Errorf("%s: first %#v, then %#v", expression, got[0], got[1])
		}
	}
}

func TestTheLogTakesRowsInEachOfPgxsModes(t *testing.T) {
	cfg := postgresConfig(t)
	for i, mode := range []string{"exec", "simple_protocol", "cache_describe", "describe_exec"} {
		address, err := url.Parse(cfg.URL)
		must(t, err)
		options := address.Query()
		options.Set("default_query_exec_mode", mode)
		address.RawQuery = options.Encode()
		s := storetest.Open(t, store.Config{URL: address.String(), SecretKey: cfg.SecretKey})
		appendEntry(t, s, 1)
		appendEvents(t, s, 1)
		wantSound(t, s, 2*(i+1))
	}
}
