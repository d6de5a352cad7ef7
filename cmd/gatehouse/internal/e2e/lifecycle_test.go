package e2e

import (
	"context"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestCancelEndsOnlyTheCallersOwnWork(t *testing.T) {
	t.Parallel()
	const cancelled = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`
	s := newSite(t)
	srv, db, token := serveShop(s)
	a, sameToken, otherToken := srv.session(token), srv.session(token), srv.session(s.member("other", "sql.write"))
	a.query("TABLE orders")
	barrier := db.blockOrders()

	var done []<-chan reply
	for _, caller := range []agent{a, sameToken, otherToken} {
		done = append(done, caller.start(t.Context(), queryRequest(7, addOrder)))
	}
	barrier.awaitWaiting(3)
	a.post(cancelled).is(202)
	barrier.awaitWaiting(2)
	<-done[0]

	barrier.release()
	content((<-done[1]).is(200).json(), false)
	content((<-done[2]).is(200).json(), false)
	db.wantRows("orders", 2)
}

func TestDisconnectCancelsInPostgres(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, db, token := serveShop(s)
	a := srv.session(token)
	a.query("TABLE orders")
	callers := []func(context.Context){func(ctx context.Context) { <-a.start(ctx, queryRequest(1, addOrder)) }}
	for _, client := range []*mcp.ClientSession{
		s.officialClient(srv.httpTransport(token), statelessRevision),
		s.officialClient(s.stdioTransport(token), sessionRevision),
	} {
		_, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "query", Arguments: object{"sql": "TABLE orders", "intent": "a test"}})
		must(t, err)
		callers = append(callers, func(ctx context.Context) {
			// The proof is in Postgres: the client reports only its own cancellation.
			_, _ = client.CallTool(ctx, &mcp.CallToolParams{Name: "query", Arguments: object{"sql": addOrder, "intent": "a test"}})
		})
	}

	barrier := db.blockOrders()
	for _, call := range callers {
		ctx, cancel := context.WithCancel(t.Context())
		go call(ctx)
		barrier.awaitWaiting(1)
		cancel()
		barrier.awaitWaiting(0)
	}
	barrier.release()
	db.wantRows("orders", 0)
	eventually(t, "each cancelled call has its outcome", func() bool {
		return strings.Count(srv.auditLog().String(), `"FAILED"`) == len(callers)
	})
}

func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, db, token := serveShop(s)
	a := srv.session(token)
	a.query("TABLE orders")
	barrier := db.blockOrders()
	done := a.start(t.Context(), queryRequest(1, "SELECT count(*) AS n FROM orders"))
	barrier.awaitWaiting(1)

	must(t, srv.process.Process.Signal(syscall.SIGTERM))
	eventually(t, "the server takes no new work", func() bool { return srv.send("GET /ready", "").status != 200 })
	barrier.release()
	result := content((<-done).is(200).json(), false).want("rows.0.n", 0)
	<-srv.exited

	rows := parseLines(t, s.run("audit", "export"))
	last := rows.items()[len(rows.items())-1]
	last.want("event_type", "EXECUTED").want("query_id", rows.find("id", result.text("auditId")).text("query_id"))
}

func TestNothingRunsWhileTheStoreIsDown(t *testing.T) {
	t.Parallel()
	cluster := storetest.NewCluster(t)
	s := newSite(t, "GATEHOUSE_DB="+cluster.URL, "GATEHOUSE_SECRET_KEY="+strings.Repeat("7", 64))
	srv, db, token := serveShop(s)
	a, unseen := srv.session(token), s.token("writer", "sql.write")
	a.query(addOrder)

	cluster.Stop()
	a.post(queryRequest(1, addOrder)).is(503)
	a.post(listTools).is(503)
	a.with("Mcp-Session-Id: unknown").post(ping).is(503)
	a.send("DELETE /mcp", "").is(503)
	srv.agent(token).post(initialize(sessionRevision)).is(503)
	srv.agent(unseen).post(initialize(sessionRevision)).is(503)
	srv.agent(token).stateless("tools/call", object{"name": "query", "arguments": object{"sql": addOrder, "intent": "a test"}}).is(503)
	login(srv, "writer", password).is(503)
	srv.send("GET /audit/since/0", "", bearer(indexerToken)).is(503)
	srv.send("POST /admin/policy", readOnlyPolicy, bearer(indexerToken)).is(503)
	srv.send("GET /ready", "").is(503)
	srv.send("GET /health", "").is(200)
	srv.send("GET /metrics", "").is(200)
	db.wantRows("orders", 1)

	cluster.Start()
	// A load balancer sends no call until then, so readiness must return by itself.
	eventually(t, "the server is ready again", func() bool { return srv.send("GET /ready", "").status == 200 })
	a.query(addOrder)
	s.run("audit", "verify")
}

func TestGatewaySurvivesARestartOfItsDatabase(t *testing.T) {
	t.Parallel()
	cluster, s := storetest.NewCluster(t), newSite(t)
	db := s.addShopAt(cluster.URL)
	token := s.member("writer", "sql.write")

	cluster.Stop()
	srv := s.serve()
	a := srv.session(token)
	content(a.post(queryRequest(1, addOrder)).is(200).json(), true).has("auditId")
	cluster.Start()
	a.query(addOrder)

	// The pool's connections are dead now, and no call has told it so.
	cluster.Stop()
	cluster.Start()
	a.query("SELECT count(*) AS n FROM orders").want("rows.0.n", 1)
	a.query(addOrder)
	db.wantRows("orders", 2)
}
