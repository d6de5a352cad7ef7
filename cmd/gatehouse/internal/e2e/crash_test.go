package e2e

import (
	"fmt"
	"testing"
)

// A crash is a step of an approval at which the server is killed, and what must
// be true afterwards. With no stop, it is killed once it has answered.
type crash struct {
	step     string
	at       stop
	inTarget bool // the stop is in the SQL database, not in the store

	state  string
	writes int
}

func planBecomes(state string, atCommit bool) stop {
	return stop{event: "UPDATE", table: "plans", when: "NEW.state = '" + state + "'", atCommit: atCommit}
}

// A crashSite runs one server after another, for the person ada and her agent.
type crashSite struct {
	*site
	ada   restUser
	agent agent

	// call gives the nth write, and count says how often that one was applied.
	call  func(n int) (tool string, arguments object)
	count func(n int) int
}

func newCrashSite(s *site, groups string) *crashSite {
	s.person("ada", groups)
	srv := s.serve()
	return &crashSite{site: s, ada: srv.restLogin("ada"), agent: srv.session(s.token("ada", groups))}
}

func (c *crashSite) killDuring(request func() reply, at crash) {
	t, srv := c.t, c.ada.server
	defer srv.kill()
	if at.at == (stop{}) {
		request().is(200)
		return
	}
	var p pause
	if at.inTarget {
		p = pausePostgres(t, c.setting("GATEHOUSE_SQL_URL"), at.at)
	} else {
		p = c.pauseStore(at.at)
	}
	answer := make(chan reply, 1)
	go func() { answer <- request() }()
	eventually(t, "the request is at its stop", func() bool { return len(answer) > 0 || p.reached() })
	srv.kill()
	if r := <-answer; r.err == nil {
		t.Fatalf("the request was answered before its stop: %d %s", r.status, r.body)
	}
	p.lift()
}

func (c *crashSite) restart() {
	c.ada.server = c.serve()
	c.agent = c.agent.on(c.ada.server)
}

func (c *crashSite) survive(crashes []crash) {
	t := c.t
	for n, at := range crashes {
		if at.at.atCommit && !at.inTarget && c.onSQLite() {
			continue
		}
		t.Log("killed", at.step)
		plan := c.agent.held(c.call(n)).text("plan_id")
		want := func(state string, writes int) {
			t.Helper()
			if gotState, gotWrites := c.agent.planState(plan), c.count(n); gotState != state || gotWrites != writes {
				t.Fatalf("killed %s: the plan is %s after %d writes, want %s after %d", at.step, gotState, gotWrites, state, writes)
			}
		}
		c.killDuring(func() reply { return c.ada.approve(plan) }, at)
		c.restart()

		switch at.state {
		case "waiting":
			want("waiting", at.writes)
			c.ada.approve(plan).is(200)
			at.state, at.writes = "approved", 1
		case "unknown":
			c.ada.approve(plan).is(409) // while the dead server's lease lasts
			c.tamper(`UPDATE plans SET lease_until = 1 WHERE id = $1`, plan)
		}
		want(at.state, at.writes)

		// Neither a second approval nor the agent's retry runs it again.
		c.ada.approve(plan).is(409)
		wantWords(t, content(c.agent.call(c.call(n)), at.state == "unknown").String(), plan)
		want(at.state, at.writes)
	}
	c.run("audit", "verify")
}

func TestAKilledBusinessApprovalRunsOnceOrNotAtAll(t *testing.T) {
	t.Parallel()
	eachStore(t, func(_ *testing.T, s *site) {
		c := newCrashSite(s, businessGroups)
		party := c.ada.run("party/create", object{"name": "A customer"}).text("id")
		invoice := c.ada.run("invoice/create", object{"party_id": party, "lines": []object{{"description": "Work", "unit_price_minor": 1000}}}).text("id")
		c.ada.run("invoice/post", object{"id": invoice})
		c.call = func(n int) (string, object) {
			return "payment__create", object{"invoice_id": invoice, "amount_minor": n + 1}
		}
		c.count = func(n int) int {
			return len(c.ada.run("payment/list", object{"filter": []object{{"field": "amount_minor", "op": "eq", "value": n + 1}}}).items())
		}
		inTheLog := crash{step: "in the audit log", at: stop{event: "INSERT", table: "audit", when: "NEW.event_type = 'APPROVAL'"}, state: "waiting"}
		if !s.onSQLite() { // Postgres got the COMMIT with the rows
			inTheLog.state, inTheLog.writes = "approved", 1
		}
		c.survive([]crash{
			{step: "before the write", at: planBecomes("waiting", false), state: "waiting"},
			{step: "after the write", at: planBecomes("approved", false), state: "waiting"},
			inTheLog,
			{step: "in the commit", at: planBecomes("approved", true), state: "approved", writes: 1},
			{step: "after the answer", state: "approved", writes: 1},
		})
		paid := 0
		for _, payment := range c.ada.run("payment/list", object{}).items() {
			var amount int
			_, err := fmt.Sscan(payment.text("amount_minor"), &amount)
			must(s.t, err)
			paid += amount
		}
		c.ada.run("invoice/get", object{"id": invoice}).want("due_minor", 1000-paid)
	})
}

func TestAKilledSQLApprovalIsNeverRunAgain(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		conn := s.addShop().connect()
		s.file("policy.yaml", shopPolicy+"approvals: {writes: true}\n")
		c := newCrashSite(s, "sql.write,sql.approver")
		c.call = func(n int) (string, object) {
			return "query", object{"sql": fmt.Sprintf("INSERT INTO orders (note) VALUES ('%d')", n), "intent": "a test"}
		}
		c.count = func(n int) (rows int) {
			must(t, conn.QueryRow(t.Context(), `SELECT count(*) FROM orders WHERE note = $1`, fmt.Sprint(n)).Scan(&rows))
			return rows
		}
		c.survive([]crash{
			{step: "in the claim", at: planBecomes("running", false), state: "waiting"},
			{step: "in the claim's commit", at: planBecomes("running", true), state: "unknown"},
			{step: "in the write", at: stop{"INSERT", "orders", "true", false}, inTarget: true, state: "unknown"},
			{step: "in the write's commit", at: stop{"INSERT", "orders", "true", true}, inTarget: true, state: "unknown", writes: 1},
			{step: "in the settling", at: planBecomes("approved", false), state: "unknown", writes: 1},
			{step: "in the settling's commit", at: planBecomes("approved", true), state: "approved", writes: 1},
			{step: "after the answer", state: "approved", writes: 1},
		})
	})
}
