package store_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// A chain is an audit log to tamper with, whose first rows a collector deleted.
type chain struct {
	*store.Store
	t           *testing.T
	ids         []string // by seq
	first, last int
}

func newChain(t *testing.T, cfg store.Config) *chain {
	c := &chain{Store: storetest.Open(t, cfg), t: t, first: 4, last: 20}
	c.ids = append([]string{""}, appendEvents(t, c.Store, c.last)...)
	_, err := c.DeleteEvents(t.Context(), c.ids[c.first-1])
	must(t, err)
	exec(t, c.Store, `CREATE TABLE audit_before AS SELECT * FROM audit`)
	exec(t, c.Store, `CREATE TABLE chain_before AS SELECT * FROM chain`)
	return c
}

// wantBroken runs the statements, checks the report, and undoes them.
func (c *chain) wantBroken(words string, statements ...string) {
	c.t.Helper()
	for _, statement := range statements {
		exec(c.t, c.Store, statement)
	}
	_, err := c.VerifyChain(c.t.Context(), nil)
	if broken, ok := errors.AsType[*store.BrokenChainError](err); !ok || !strings.Contains(broken.Problem, words) {
		c.t.Errorf("after %q\n got %v\nwant %s", statements, err, words)
	}
	for _, table := range []string{"audit", "chain"} {
		exec(c.t, c.Store, `DELETE FROM `+table)
		exec(c.t, c.Store, `INSERT INTO `+table+` SELECT * FROM `+table+`_before`)
	}
	wantSound(c.t, c.Store, c.last-c.first+1)
}

// edits has a changed value for each column of the table but its key, so that
// a new column can't stay outside the hash unnoticed.
func (c *chain) edits() []string {
	columns := `SELECT name, type FROM pragma_table_info('audit')`
	if c.Dialect() == store.Postgres {
		columns = `SELECT column_name, data_type FROM information_schema.columns
			WHERE table_schema = 'gatehouse' AND table_name = 'audit' ORDER BY ordinal_position`
	}
	var edits []string
	must(c.t, c.Query(c.t.Context(), columns, nil, func(row store.Row) error {
		var name, kind string
		err := row.Scan(&name, &kind)
		switch kind = strings.ToLower(kind); {
		case name == "seq":
		case kind == "text":
			edits = append(edits, name+" = "+name+" || ' '")
		case kind == "bytea":
			edits = append(edits, name+" = substr("+name+", 2)")
		default:
			edits = append(edits, name+" = "+name+" + 1")
		}
		return err
	}))
	if len(edits) < 15 {
		c.t.Fatalf("found only %q", edits)
	}
	return edits
}

func TestVerifyNamesTheFirstEditedRow(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		c, random := newChain(t, cfg), rand.New(rand.NewPCG(1, 2))
		for _, edit := range c.edits() {
			for _, seq := range []int{c.first, c.first + 1 + random.IntN(c.last-c.first-1), c.last} {
				later := seq + random.IntN(c.last-seq+1)
				c.wantBroken("row "+c.ids[seq], fmt.Sprintf(`UPDATE audit SET %s WHERE seq IN (%d, %d)`, edit, seq, later))
			}
		}
		c.wantBroken("row "+c.ids[9]+" was edited", `UPDATE audit SET user_name = 'use', mcp_token_id = 'r' WHERE seq = 9`)
		c.wantBroken("row "+c.ids[10]+" was edited",
			`UPDATE audit SET seq = 99 WHERE seq = 9`, `UPDATE audit SET seq = 9 WHERE seq = 10`, `UPDATE audit SET seq = 10 WHERE seq = 99`)
	})
}

func TestVerifyNamesMissingRows(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		c, random := newChain(t, cfg), rand.New(rand.NewPCG(3, 4))
		spans := [][2]int{{c.first, c.first}, {c.last, c.last}, {c.first, c.last}}
		for range 12 {
			from := c.first + random.IntN(c.last-c.first+1)
			spans = append(spans, [2]int{from, from + random.IntN(c.last-from+1)})
		}
		for _, span := range spans {
			count := fmt.Sprintf("%d rows are", span[1]-span[0]+1)
			if span[0] == span[1] {
				count = "1 row is"
			}
			c.wantBroken(count+" missing after row "+c.ids[span[0]-1],
				fmt.Sprintf(`DELETE FROM audit WHERE seq BETWEEN %d AND %d`, span[0], span[1]))
		}
	})
}

func TestVerifyNamesAddedRowsAndMovedEnds(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		c := newChain(t, cfg)
		add := func(seq int) string {
			return fmt.Sprintf(`INSERT INTO audit SELECT %d, 'ADDED%[1]d', query_id, ts, event_type, user_name, mcp_token_id, tool,
				tenant_id, database_name, agent_name, agent_version, agent_intent, payload, schema_version, hash, trace_id
				FROM audit WHERE seq = 9`, seq)
		}
		c.wantBroken("row ADDED3 was added", add(c.first-1))
		c.wantBroken("row ADDED-1 was added", add(-1))
		c.wantBroken("row ADDED21 was added", add(c.last+1))
		c.wantBroken("row ADDED21 was added", add(c.last+1), add(c.last+2))
		c.wantBroken("row "+c.ids[9]+" was edited", add(c.last+1), `UPDATE audit SET tool = 'x' WHERE seq = 9`)
		c.wantBroken("was added", `UPDATE audit SET seq = 0, id = '' WHERE seq = 4`)
		c.wantBroken("head was edited", `DELETE FROM audit`, `UPDATE chain SET head = base`)
		c.wantBroken("base was edited", `DELETE FROM audit`, `UPDATE chain SET base = head`)
		c.wantBroken("head was edited", `UPDATE chain SET head = substr(head, 1, 10)`)
	})
}

func TestVerifyAllowsDeletesAndWritesMeanwhile(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := storetest.Open(t, cfg)
		ids := appendEvents(t, s, 1200)
		sound, err := s.VerifyChain(t.Context(), func(_, _ int64) {
			_, err := s.DeleteEvents(t.Context(), ids[1099])
			must(t, err)
			appendEvents(t, s, 1)
		})
		if err != nil || sound != 101 {
			t.Errorf("%d rows verify, %v; want the 101 that the second pass began with", sound, err)
		}
	})
}

func TestEditedHeadStopsTheLog(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := storetest.Open(t, cfg)
		appendEvents(t, s, 2)
		exec(t, s, `UPDATE chain SET head = base`)
		if err := record(t, s, store.NewEvent(store.Security, "", 1)); !errors.Is(err, store.ErrUnavailable) {
			t.Errorf("got %v, want ErrUnavailable", err)
		}
	})
}

func TestADeletionHidesNoTampering(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := storetest.Open(t, cfg)
		ids := appendEvents(t, s, 6)
		exec(t, s, `DELETE FROM audit WHERE id = $1`, ids[1])
		exec(t, s, `UPDATE audit SET id = '00000000000000000000000001' WHERE id = $1`, ids[4])
		if deleted, err := s.DeleteEvents(t.Context(), ids[2]); err != nil || deleted != 2 {
			t.Fatalf("deleted %d, %v; want only the 2 rows that the collector had", deleted, err)
		}
		newest, err := s.LastEvents(t.Context(), 1)
		must(t, err)
		if payload := string(newest[0].Payload); !strings.Contains(payload, "1 row is missing after row "+ids[0]) {
			t.Errorf("the newest row is %s", payload)
		}
	})
}

func TestTwoDeletionsAtOnceReportNoTampering(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s, replica := storetest.Open(t, cfg), storetest.Open(t, cfg)
		ids := appendEvents(t, s, 6)
		deleted, err := s.DeleteOvertaken(t.Context(), ids[3], func() {
			_, err := replica.DeleteEvents(t.Context(), ids[1])
			must(t, err)
		})
		if deleted != 0 || !errors.Is(err, store.ErrBaseMoved) {
			t.Errorf("deleted %d, %v; want it to look again", deleted, err)
		}
		wantSound(t, s, 4)
	})
}
