package e2e

import (
	"net"
	"strings"
	"testing"
)

const readOnlyPolicy = "table_access: {default: read}\n"

func TestOperatorRoutesAndTheirTokens(t *testing.T) {
	t.Parallel()
	const adminToken = "admin-token-for-these-tests-only"
	s := newSite(t)
	shared, _, agentToken := serveShop(s)
	closed, split := s.with("GATEHOUSE_INDEXER_TOKEN=").serve(), s.with("GATEHOUSE_ADMIN_TOKEN="+adminToken).serve()
	for route, body := range map[string]string{
		"GET /audit/since/0": "", "DELETE /audit/before/0": "",
		"POST /admin/policy": readOnlyPolicy, "POST /admin/dry-run": `{"sql":"SELECT 1"}`,
	} {
		for _, header := range []string{"Authorization:", "Authorization: Bearer", bearer(agentToken), bearer(indexerToken + "x")} {
			closed.send(route, body, header).is(404)
			shared.send(route, body, header).is(401)
		}
		shared.send(route, body, bearer(indexerToken)).is(200)
		if strings.Contains(route, "/admin/") {
			split.send(route, body, bearer(indexerToken)).is(401)
			split.send(route, body, bearer(adminToken)).is(200)
		} else {
			split.send(route, body, bearer(indexerToken)).is(200)
		}
	}
}

func TestPolicySwapReachesEveryReplicaAndLasts(t *testing.T) {
	t.Parallel()
	eachStore(t, func(_ *testing.T, s *site) {
		srv, db, token := serveShop(s)
		a, replica := srv.session(token), s.serve()
		swap := func(policy string) reply {
			return srv.send("POST /admin/policy", policy, bearer(indexerToken), "Content-Type: application/x-www-form-urlencoded")
		}
		for _, bad := range []string{"", "{", "guardrails: {block_ddl: true}", "table_access: {default: all}", readOnlyPolicy + "absent: 1"} {
			swap(bad).is(400).json().want("ok", false).has("error")
		}
		a.on(replica).query(addOrder)

		swap(readOnlyPolicy).is(200).json().want("ok", true).has("applied_at")
		a.on(replica).denied("table_access", addOrder)
		a.denied("table_access", addOrder)
		srv.auditLog().find("event_type", "POLICY_RELOADED")

		// The file is unchanged, so a restart doesn't apply it again, and stdio never does.
		a.on(s.serve()).denied("table_access", addOrder)
		edited := s.with("GATEHOUSE_POLICY_FILE=" + s.file("edited.yaml", "table_access: {default: read_write}"))
		edited.feed(lines(initialize(sessionRevision)), "mcp", "--token", token)
		a.denied("table_access", addOrder)
		edited.serve()
		a.query(addOrder)
		db.wantRows("orders", 2)
	})
}

func TestDryRunDecidesAndRunsNothing(t *testing.T) {
	t.Parallel()
	srv, db, _ := serveShop(newSite(t))
	dryRun := func(body string) reply { return srv.send("POST /admin/dry-run", body, bearer(indexerToken)) }

	dryRun(encode(object{"sql": addOrder})).is(200).json().want("verdicts.0.decision", "allow").has("policy_hash")
	db.wantRows("orders", 0)
	dryRun(`{"probes":[{"table":"products","action":"select"},{"table":"cards","action":"delete"}]}`).is(200).json().
		want("verdicts.0.decision", "allow").want("verdicts.0.matched_rule", "default:read").want("verdicts.0.tables", []string{"public.products"}).
		want("verdicts.1.decision", "deny").want("verdicts.1.matched_rule", "table:cards→deny").want("truncated", false)
	for _, bad := range []string{
		"{", "{}", `{"sql":"SELECT 1","database":"absent"}`, `{"probes":[{"table":"orders","action":"fly"}]}`,
		`{"sql":"SELECT 1","probes":[{"table":"orders","action":"select"}]}`,
	} {
		dryRun(bad).is(400)
	}
}

func TestMetricsCountCallsAndHoldNoUserText(t *testing.T) {
	t.Parallel()
	srv, _, token := serveShop(newSite(t))
	a := srv.session(token)
	a.query("SELECT 'users-own-text'")
	a.denied("table_access", "TABLE cards")
	a.call("users-own-text", object{})
	a.post(request(1, "users-own-text", object{}))
	srv.send("GET /users-own-text", "").is(404)
	srv.agent("users-own-text").post(ping).is(401)

	page := srv.send("GET /metrics", "").is(200).body
	wantWords(t, page, `rule="table_access"} 1`, "gatehouse_build_info", "go_goroutines", "duration", "sessions", "auth_failures", "audit_commit")
	wantNoWords(t, page, "users-own-text", `"writer"`, token)
	outcomes := 0
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "gatehouse_tool_calls_total{") && strings.HasSuffix(line, `tool="query"} 1`+"\n") {
			wantWords(t, line, "provider=", "outcome=")
			outcomes++
		}
	}
	if outcomes != 2 {
		t.Errorf("query has %d outcomes that were counted once, want 2", outcomes)
	}
}

func TestWhoMayReadMetrics(t *testing.T) {
	t.Parallel()
	const metricsToken = "metrics-token-for-these-tests-only"
	s := newSite(t, "GATEHOUSE_PUBLIC_URL=https://gate.example")
	guarded := s.with("GATEHOUSE_METRICS_TOKEN=" + metricsToken).serve()
	guarded.send("GET /metrics", "").is(401)
	guarded.send("GET /metrics", "", bearer(indexerToken)).is(401)
	guarded.send("GET /metrics", "", bearer(metricsToken)).is(200)

	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	public := s.serve("--metrics-addr", free.Addr().String())
	public.send("GET /metrics", "").is(404)
	private := *public
	private.url = "http://" + free.Addr().String()
	private.send("GET /metrics", "").is(200)
	private.send("POST /mcp", ping).is(404)
}
