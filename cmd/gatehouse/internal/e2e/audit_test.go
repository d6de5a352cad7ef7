package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestCallsAreInTheAuditLog(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		srv, db, token := serveShop(s)
		a := srv.session(token)
		const update, stacked = "UPDATE products SET price = 0 WHERE id = 1", addOrder + "; SELECT 1"
		a.query("TABLE products")
		failed := content(a.post(queryRequest(1, "INSERT INTO orders (id) VALUES (NULL)")).json(), true)
		updated, twice, added := a.denied("table_access", update), a.denied("multi_statement", stacked), a.query(addOrder)
		db.wantRows("products WHERE price = 0", 0)
		db.wantRows("orders", 1)

		log, tokenID := srv.auditLog(), s.tokenID("writer")
		call := func(result doc, types string) []doc {
			t.Helper()
			queryID := log.find("id", result.text("auditId")).want("event_type", "DECIDED").text("query_id")
			rows := slices.DeleteFunc(log.items(), func(row doc) bool { return row.text("query_id") != queryID })
			var got []string
			for _, row := range rows {
				got = append(got, row.text("event_type"))
				row.want("user", "writer").want("tool", "query").want("mcp_token_id", tokenID).want("database", "__default__").
					want("agent_name", "e2e").want("agent_version", "7").want("agent_intent", "a test").has("ts", "hash", "schema_version")
			}
			if strings.Join(got, " ") != types {
				t.Fatalf("the call's rows are %v, want %s", got, types)
			}
			return rows
		}
		rows := call(updated, "ATTEMPTED DECIDED")
		rows[0].want("payload.sql_raw", update).has("payload.sql_fingerprint")
		rows[1].want("payload.decision", "DENY").want("payload.policy_rule", "table_access").has("payload.reason")
		call(twice, "ATTEMPTED DECIDED")[1].want("payload.policy_rule", "multi_statement")
		rows = call(added, "ATTEMPTED DECIDED EXECUTED")
		rows[1].want("payload.decision", "ALLOW").want("payload.tables_touched", []string{"public.orders"}).has("payload.statement_type")
		rows[2].want("payload.rows_affected", 1).has("payload.exec_ms", "payload.overhead_ms")
		call(failed, "ATTEMPTED DECIDED FAILED")[2].has("payload.error_class", "payload.error_message")
		wantNoWords(t, log.String()+srv.log(), token, indexerToken, "Product 1")
	})
}

func TestDecisionIsStoredBeforeTheCallRuns(t *testing.T) {
	t.Parallel()
	srv, db, token := serveShop(newSite(t))
	a := srv.session(token)
	a.query("TABLE orders")
	barrier := db.blockOrders()
	done := a.start(t.Context(), queryRequest(1, addOrder))
	barrier.awaitWaiting(1)
	log := parseLines(t, srv.run("audit", "export"))
	barrier.release()
	log.find("id", content((<-done).json(), false).text("auditId")).want("payload.decision", "ALLOW")
}

func TestCollectorMissesNoRowUnder16Writers(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		const writers, calls = 16, 15
		srv, db, token := serveShop(s)
		replicas := []*server{srv, s.serve()}
		replies := make([]reply, writers*calls)
		var group sync.WaitGroup
		for w := range writers {
			a := replicas[w%2].session(token)
			group.Go(func() {
				for i := range calls {
					replies[w*calls+i] = a.post(queryRequest(i, addOrder))
				}
			})
		}
		written := make(chan struct{})
		go func() { group.Wait(); close(written) }()

		var collected []string
		for cursor, last := "0", false; ; {
			rows := srv.send("GET /audit/since/"+cursor+"?limit=50", "", bearer(indexerToken)).is(200).json().at("rows").items()
			if last && len(rows) == 0 {
				break
			}
			for _, row := range rows {
				cursor = row.text("id")
				collected = append(collected, cursor)
			}
			select {
			case <-written:
				last = true
			default:
			}
		}

		if all := srv.auditLog().each("id"); !slices.Equal(collected, all) {
			t.Errorf("collected %d rows of %d, or out of order", len(collected), len(all))
		}
		for _, r := range replies {
			if id := content(r.is(200).json(), false).text("auditId"); !slices.Contains(collected, id) {
				t.Errorf("the decision %s was not collected", id)
			}
		}
		db.wantRows("orders", writers*calls)
		wantWords(t, s.run("audit", "verify"), fmt.Sprint(len(collected)))

		page := srv.send("GET /audit/since/0", "", bearer(indexerToken)).is(200).json()
		if n := len(page.at("rows").items()); n != 500 {
			t.Errorf("the default page has %d rows", n)
		}
	})
}

func TestCollectorDeletesAndTheChainStillVerifies(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		s.member("first", "sql.read")
		s.member("second", "sql.read")
		s.member("third", "sql.read")
		srv, auth := s.serve(), bearer(indexerToken)
		ids := srv.auditLog().each("id")
		wantList(t, parseLines(t, s.run("audit", "export")).each("id"), strings.Join(ids, " "))
		wantWords(t, s.run("audit", "tail"), "SECURITY", "third")

		page := srv.send("GET /audit/since/0?limit=2", "", auth).is(200).json().want("next_cursor", ids[1])
		wantList(t, page.at("rows").each("id"), ids[0]+" "+ids[1])
		srv.send("GET /audit/since/"+ids[len(ids)-1], "", auth).is(200).json().want("", object{"rows": []any{}, "next_cursor": nil})
		srv.send("GET /audit/since/0?limit=5000", "", auth).is(200)
		srv.send("GET /audit/since/0?limit=many", "", auth).is(400)
		// As text, this sorts after every id.
		srv.send("DELETE /audit/before/undefined", "", auth).is(400)

		srv.send("DELETE /audit/before/"+ids[1], "", auth).is(200).json().want("deleted", 2)
		srv.send("DELETE /audit/before/"+ids[1], "", auth).is(200).json().want("deleted", 0)
		srv.auditLog().want("0.id", ids[2])
		s.run("audit", "verify")

		s.tamper(`DELETE FROM audit WHERE id = $1`, ids[4])
		s.wantExit(1, "missing after row "+ids[3], "audit", "verify")
		s.tamper(`UPDATE audit SET user_name = 'other' WHERE id = $1`, ids[2])
		s.wantExit(1, ids[2]+" was edited", "audit", "verify")
	})
}

func TestNoStoreIsNotAnEmptyLog(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, verb := range []string{"verify", "tail", "export"} {
		s.wantExit(1, "there is no store", "audit", verb, "--db", "sqlite://mistyped.db")
	}
}
