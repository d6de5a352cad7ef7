package e2e

import (
	"fmt"
	"testing"
)

func TestReplicasShareOneRateLimit(t *testing.T) {
	t.Parallel()
	// Each gives the replica, out of n, that gets the ith request.
	routings := map[string]func(i, n int) int{
		"in turn": func(i, n int) int { return i % n },
		// The worst case: the others keep nearly all of a lease.
		"one each, then all to one": func(i, n int) int { return min(i, n-1) },
	}
	s := newTeamSite(t)
	s.run("user", "add", "reader", "--groups", "sql.read")
	for _, limit := range []int{3, 100} {
		replicas := s.with(fmt.Sprint("GATEHOUSE_RATE_PER_MINUTE=", limit)).serveAtOnce(5)
		for _, n := range []int{2, 3, 5} {
			for name, route := range routings {
				a, passed := replicas[0].agent(s.token("reader", "sql.read")), 0
				for passed <= limit {
					if r := a.on(replicas[route(passed, n)]).stateless("tools/list", object{}); r.status != 200 {
						r.is(429)
						break
					}
					passed++
				}
				if passed > limit || passed*5 < limit*4 {
					t.Errorf("%d replicas, %s: %d requests passed a limit of %d", n, name, passed, limit)
				}
			}
		}
		for _, replica := range replicas {
			replica.stop()
		}
	}
}

func TestReplicasShareTheSignInThrottle(t *testing.T) {
	t.Parallel()
	s := newTeamSite(t)
	s.person("ada", "sql.read")
	lb := s.balance(2)
	for range 5 {
		login(lb.server, "ada", "wrong").is(401)
	}
	for _, replica := range lb.replicas {
		login(replica, "ada", password).is(429)
	}
}

func TestContainmentAndItsEndBindEveryReplica(t *testing.T) {
	t.Parallel()
	s := newTeamSite(t)
	s.addShop()
	s.file("policy.yaml", shopPolicy+"labels: {untrusted_columns: [public.products.name]}\n")
	token, replicas := s.member("ada", "sql.read,crm.user"), s.serveAtOnce(2)
	reader := replicas[0].session(token)
	writer := reader.on(replicas[1])
	writes := func(a agent, title string) {
		t.Helper()
		content(a.call("lead__create", object{"title": title}), false).want("status", "ok")
	}
	listed := func() doc { return parse(t, s.run("token", "list", "--json")).at("0") }

	writes(writer, "Before")
	reader.query("SELECT name FROM products")
	plan := writer.held("lead__create", object{"title": "Held"}).text("plan_id")
	contained := listed()
	wantWords(t, contained.String(), "products.name")

	s.wantExit(1, "token list", "token", "clear", "absent")
	s.run("token", "clear", contained.text("id"))
	wantNoWords(t, listed().String(), "products.name")
	writes(writer, "After")
	writes(reader, "Later")
	if state := reader.planState(plan); state != "waiting" {
		t.Errorf("clearing left the plan %s", state)
	}
	replicas[0].auditLog().find("payload.action", "containment_cleared")

	reader.send("DELETE /mcp", "")
	writer.post(ping).is(404)
}
