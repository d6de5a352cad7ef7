package gateway_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const pageOfRows = `{"rows":"ten rows of data"}`

// A library is a rig whose tool gives ten rows a call, under the budget in its arguments.
type library struct {
	*rig
	cfg     store.Config
	agent   string
	running func() // is called within each step
}

func eachLibrary(t *testing.T, test func(l *library)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) { test(newLibrary(t, cfg)) })
}

func newLibrary(t testing.TB, cfg store.Config) *library {
	l := &library{cfg: cfg, running: func() {}}
	l.rig = l.start(t, &storetest.Clock{})
	l.addOwner()
	_, l.agent = l.issue("owner", "test.user")
	return l
}

// start adds a gateway on the library's store.
func (l *library) start(t testing.TB, clock *storetest.Clock) *rig {
	return newRig(t, l.cfg, clock, gateway.Config{RatePerMinute: 1e9}, newTool("books__read", tool.Write, l.prepare))
}

func (l *library) prepare(_ context.Context, call tool.Call) (tool.Step, error) {
	var args struct {
		Budget                      *tool.Budget
		Writes, InStore, Held, Fail bool
		Secret, Untrusted           string
	}
	err := json.Unmarshal([]byte(marshal(call.Args)), &args)
	step := tool.Step{Budget: args.Budget, Writes: args.Writes, InStore: args.InStore, Secret: args.Secret, Untrusted: args.Untrusted}
	if args.Held {
		step.Hold = &tool.Hold{Rule: "held", Reason: "it is held"}
	}
	step.Run = func(context.Context, tool.Scope) (tool.Result, error) {
		if l.running(); args.Fail {
			return tool.Result{}, &tool.Error{Class: "cast", Message: "a cast failed", Body: json.RawMessage(pageOfRows)}
		}
		return tool.Result{JSON: []byte(pageOfRows), RowsReturned: 10}, nil
	}
	return step, err
}

// under gives arguments with a budget of rows. more are members, each with its comma.
func under(rows int, more string) string {
	return `{` + more + `"budget":{"name":"shelf","rows_per_day":` + strconv.Itoa(rows) + `}}`
}

func (r *rig) wantRows(token, args string) {
	r.Helper()
	r.contains(r.call(token, "books__read", args).body, "ten rows of data")
}

func (r *rig) wantSpent(token, args string, words ...string) {
	r.Helper()
	a := r.call(token, "books__read", args)
	r.contains(a.body, append(words, "budget is spent", `"isError":true`)...)
	r.lacks(a.body, "ten rows of data")
}

// awaitUse waits for the commit that follows an answer.
func (r *rig) awaitUse(rows, bytes int) {
	r.Helper()
	r.eventually(func() bool {
		uses, err := gateway.BudgetUses(r.Context(), r.store, "owner")
		r.must(err)
		return len(uses) == 1 && uses[0].Rows == int64(rows) && uses[0].Bytes == int64(bytes)
	})
}

func TestPagingStopsAtTheBudgetUntilTheNextDay(t *testing.T) {
	eachLibrary(t, func(l *library) {
		_, sibling := l.issue("owner", "test.user")
		person := l.person("bob", "test.user")
		_, stranger := l.issue("bob", "test.user")
		for _, token := range []string{l.agent, sibling, l.agent} {
			l.wantRows(token, under(25, ""))
		}
		l.running = func() { l.Error("a denied step ran") }
		for _, more := range []string{"", `"writes":true,`, `"held":true,`} {
			l.wantSpent(sibling, under(25, more), "30 rows", "`rows_per_day` is 25", "until 2026-01-02T00:00:00Z")
		}
		l.wantSpent(l.agent, `{"budget":{"name":"shelf","bytes_per_day":81}}`, "81 bytes")
		l.running = func() {}
		same(l.rig, strings.Count(l.auditLog(), `"policy_rule":"budget"`), 4)
		same(l.rig, l.count(`audit WHERE event_type = 'DECIDED'`), 7)

		l.wantRows(l.agent, under(31, ""))
		l.wantRows(l.agent, `{}`)
		l.wantRows(l.agent, `{"budget":{"name":"other","rows_per_day":1}}`)
		l.wantRows(stranger, under(25, ""))
		for range 2 {
			l.want(l.post(person, "/api/books/read", under(1, "")), 200, "ten rows of data")
		}

		l.clock.Advance(day)
		l.wantRows(l.agent, under(25, ""))
		l.awaitUse(10, len(pageOfRows))
		l.clock.Advance(day)
		l.sweep()
		same(l.rig, l.count("budget_use"), 1)
	})
}

func TestReplicasShareABudgetAndItsReset(t *testing.T) {
	eachLibrary(t, func(l *library) {
		replicas, root := []*rig{l.rig, l.start(l.TB, l.clock)}, l.administrator()
		for range 2 {
			for i := range 3 {
				replicas[i%2].wantRows(l.agent, under(30, ""))
				l.awaitUse(10*(i+1), len(pageOfRows)*(i+1))
			}
			for _, r := range append(replicas, l.start(l.TB, l.clock)) {
				r.wantSpent(l.agent, under(30, ""), "30 rows")
			}
			l.contains(root.text("/manage/budgets"), "owner spent In shelf Rows: 30 of 30 · Bytes: 81")
			l.must(gateway.ResetBudget(l.Context(), l.store, "owner", ""))
		}
		same(l.rig, strings.Count(l.auditLog(), `"action":"budget_reset","by":"(operator)","label":"shelf","rows":30,"bytes":81`), 2)
		if err := gateway.ResetBudget(l.Context(), l.store, "owner", "other"); err == nil {
			l.Error("a budget that nobody used was reset")
		}
	})
}

func TestAlternatingReplicasGainsAtMostOneAnswer(t *testing.T) {
	eachLibrary(t, func(l *library) {
		replicas, given := []*rig{l.rig, l.start(l.TB, l.clock)}, 0
		for i := range 20 {
			given += 10 * min(1, strings.Count(replicas[i%2].call(l.agent, "books__read", under(100, "")).body, "ten rows of data"))
		}
		if given < 100 || given > 110 {
			l.Errorf("%d rows were given", given)
		}
	})
}

func TestOfParallelCallsOnlyOnePassesTheBound(t *testing.T) {
	eachLibrary(t, func(l *library) {
		for more, refusal := range map[string]string{"": `"isError":true`, `"writes":true,`: "The write was applied"} {
			const calls = 8
			var started, ended sync.WaitGroup
			var given atomic.Int64
			started.Add(calls)
			l.running = func() { started.Done(); started.Wait() }
			for range calls {
				ended.Go(func() {
					if body := l.call(l.agent, "books__read", under(15, more)).body; strings.Contains(body, "ten rows of data") {
						given.Add(1)
					} else {
						l.contains(body, "budget is spent", refusal)
					}
				})
			}
			ended.Wait()
			same(l.rig, given.Load(), 2)
			l.awaitUse(20, 2*len(pageOfRows))
			l.must(gateway.ResetBudget(l.Context(), l.store, "owner", "shelf"))
		}
	})
}

func TestErrorsCountAndLoseTheirDataPastTheBudget(t *testing.T) {
	eachLibrary(t, func(l *library) {
		const write = `"writes":true,"budget":{"name":"shelf","bytes_per_day":50,"only_errors":true}}`
		l.wantRows(l.agent, `{`+write)
		for range 2 {
			l.wantRows(l.agent, `{"fail":true,`+write)
		}
		l.awaitUse(0, 2*len(pageOfRows))
		l.wantSpent(l.agent, `{"fail":true,`+write, "a cast failed")
		l.wantRows(l.agent, `{`+write)
	})
}

func TestAPlansResultCountsEachTimeItIsGiven(t *testing.T) {
	eachLibrary(t, func(l *library) {
		args := under(30, `"held":true,`)
		l.wantRows(l.agent, under(30, `"inStore":true,`))
		plan := l.call(l.agent, "books__read", args).field("plan_id")
		l.want(l.post(l.signIn("owner"), "/api/approve/"+plan, ""), 200)
		fetch := func(r *rig) string { return r.call(l.agent, "plan__get", `{"id":"`+plan+`"}`).body }
		l.contains(fetch(l.rig), "ten rows of data")
		l.wantRows(l.agent, args)
		l.awaitUse(30, 3*len(pageOfRows))
		for _, body := range []string{fetch(l.rig), fetch(l.start(l.TB, l.clock)), l.call(l.agent, "books__read", args).body} {
			l.contains(body, plan, "The write was applied", `"policy_rule":"budget"`)
			l.lacks(body, "ten rows of data")
		}
		l.must(gateway.ResetBudget(l.Context(), l.store, "owner", ""))
		l.contains(fetch(l.rig), "ten rows of data")
	})
}

func TestABudgetsBadNameFailsOnlyItsCall(t *testing.T) {
	eachLibrary(t, func(l *library) {
		for _, name := range []string{"", `a\u0000`, strings.Repeat("n", 3000)} {
			l.contains(l.call(l.agent, "books__read", `{"budget":{"name":"`+name+`"}}`).body, `"isError":true`)
		}
		l.wantRows(l.agent, under(1, ""))
	})
}

func (r *rig) auditCommits() int {
	n, err := strconv.Atoi(regexp.MustCompile(`commit_\w*seconds_count (\d+)`).FindStringSubmatch(r.get("", "/metrics").body)[1])
	r.must(err)
	return n
}

// A call commits its decision and its outcome. A read's outcome may share the next decision's commit.
func TestABudgetAddsNoCommit(t *testing.T) {
	eachLibrary(t, func(l *library) {
		const calls = 20
		for range calls {
			l.wantRows(l.agent, under(1e6, `"writes":true,`))
		}
		same(l.rig, l.auditCommits(), 2*calls)
		for range calls {
			l.wantRows(l.agent, under(1e6, ""))
		}
		l.awaitUse(2*calls*10, 2*calls*len(pageOfRows))
		if commits := l.auditCommits(); commits > 4*calls {
			l.Errorf("%d commits for %d calls", commits, 2*calls)
		}
	})
}

func TestABudgetAddsNoStatementOnPostgres(t *testing.T) {
	t.Parallel()
	var appends, tallies, apart atomic.Int64
	l := newLibrary(t, store.Config{SecretKey: testKey, URL: tapPostgres(t, storetest.Database(t), func(sent []byte) {
		logs, counts := bytes.Contains(sent, []byte("INSERT INTO audit (")), bytes.Contains(sent, []byte("budget_use"))
		for counter, holds := range map[*atomic.Int64]bool{&appends: logs, &tallies: counts, &apart: counts && !logs} {
			if holds {
				counter.Add(1)
			}
		}
	})})
	replica := l.start(t, l.clock)
	apart.Store(0) // the migration
	tallies.Store(0)
	statements := func(args string) int64 {
		l.wantRows(l.agent, `{"writes":true}`)
		before := appends.Load()
		for _, r := range []*rig{l.rig, replica, l.rig, replica, replica} {
			r.wantRows(l.agent, args)
		}
		return appends.Load() - before
	}
	statements(`{"writes":true}`) // a replica's first commit is unlike the rest
	same(l.rig, statements(under(1e6, `"writes":true,`)), statements(`{"writes":true}`))
	l.wantRows(l.agent, under(1e6, ""))
	l.wantSpent(l.agent, under(1, ""))
	same(l.rig, apart.Load(), 0)
	same(l.rig, tallies.Load() >= 10, true)
}

// tapPostgres returns an address that shows see the text of each statement sent to it.
func tapPostgres(t *testing.T, database string, see func(sent []byte)) string {
	return proxyPostgres(t, database, uncachedStatements, forwarding(func(client, server net.Conn) {
		pass(client, server, func(sent []byte) bool { see(sent); return true })
	}))
}
