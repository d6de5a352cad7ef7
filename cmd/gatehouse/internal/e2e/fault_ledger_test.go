package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const ledgerGroups = "base.user,sql.write"

// A ledger sends writes that each carry a mark of their own, and remembers
// which were acknowledged. Any goroutine may write.
type ledger struct {
	*site
	db    shop
	token string

	marks           atomic.Int64
	orders, parties sync.Map
}

var markPattern = regexp.MustCompile(`mark-\d+`)

func newLedger(s *site) *ledger {
	return &ledger{site: s, db: s.addShop(), token: s.member("clerk", ledgerGroups)}
}

func (l *ledger) write(a agent, kept *sync.Map, message func(mark string) string) reply {
	mark := fmt.Sprint("mark-", l.marks.Add(1))
	r := a.post(message(mark))
	if r.ran() {
		kept.Store(mark, true)
	}
	return r
}

// order writes to the target.
func (l *ledger) order(a agent) reply {
	return l.write(a, &l.orders, func(mark string) string {
		return queryRequest(1, "INSERT INTO orders (note) VALUES ('"+mark+"')")
	})
}

// party writes to the store.
func (l *ledger) party(a agent) reply {
	return l.write(a, &l.parties, func(mark string) string {
		return request(1, "tools/call", object{"name": "party__create", "arguments": object{"name": mark}})
	})
}

// ran reports whether a tool call was answered as a success.
func (r reply) ran() bool {
	var answer struct{ Result *struct{ IsError bool } }
	return r.err == nil && json.Unmarshal([]byte(r.body), &answer) == nil && answer.Result != nil && !answer.Result.IsError
}

// load keeps eight writers busy, each until its first failure. It returns once
// they are under way, and its result waits for those failures.
func (l *ledger) load(a agent) (failures func() []reply) {
	l.t.Helper()
	last := make([]reply, 8)
	var writers, begun sync.WaitGroup
	for i := range last {
		write := []func(agent) reply{l.order, l.party}[i%2]
		begun.Add(1)
		writers.Go(func() {
			last[i] = write(a)
			if begun.Done(); !last[i].ran() {
				l.t.Errorf("a write failed before the fault: %d %s (%v)", last[i].status, last[i].body, last[i].err)
			}
			for last[i].ran() {
				last[i] = write(a)
			}
		})
	}
	begun.Wait()
	return func() []reply {
		writers.Wait()
		return last
	}
}

// balance checks that nothing acknowledged is missing, and that nothing
// reached the target twice, or without a decision on record.
func (l *ledger) balance() {
	t := l.t
	t.Helper()
	// The target comes first, as a killed server's last commit may still land.
	rows, _ := l.db.connect().Query(t.Context(), `SELECT note FROM orders`) // CollectRows gives the error
	orders, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(t, err)
	attempts, allowed := map[string]string{}, map[string]bool{}
	for _, row := range parseLines(t, l.run("audit", "export")).items() {
		attempts[markPattern.FindString(row.text("payload.sql_raw"))] = row.text("query_id")
		if row.text("payload.decision") == "ALLOW" {
			allowed[row.text("query_id")] = true
		}
	}
	for _, mark := range orders {
		if !allowed[attempts[mark]] {
			t.Errorf("%s reached the target with no decision on record", mark)
		}
	}
	wantOnce(t, &l.orders, orders)

	parties, err := store.Collect(t.Context(), storetest.Open(t, l.storeConfig()),
		func(row store.Row) (name string, err error) { return name, row.Scan(&name) }, `SELECT name FROM m_party`)
	must(t, err)
	wantOnce(t, &l.parties, parties)
	l.run("audit", "verify")
}

func wantOnce(t *testing.T, acknowledged *sync.Map, stored []string) {
	t.Helper()
	count := map[string]int{}
	for _, mark := range stored {
		if count[mark]++; count[mark] > 1 {
			t.Errorf("%s was written twice", mark)
		}
	}
	for mark := range acknowledged.Range {
		if count[mark.(string)] == 0 {
			t.Errorf("%s was acknowledged, and is lost", mark)
		}
	}
}

func (s *server) awaitReady(status int) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint("/ready is ", status), func() bool { return s.send("GET /ready", "").status == status })
}

// overlap runs subtests that mostly wait, all at once. t.Parallel would run
// only as many as there are cores.
func overlap(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

// crowd starts n copies of a request. Its result waits for their answers.
func (a agent) crowd(ctx context.Context, n int, body string) (answers func() []reply) {
	var started []<-chan reply
	for range n {
		started = append(started, a.start(ctx, body))
	}
	return func() (all []reply) {
		for _, done := range started {
			all = append(all, <-done)
		}
		return all
	}
}
