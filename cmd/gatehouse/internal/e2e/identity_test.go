package e2e

import (
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	password = "a password for these tests"
	addOrder = "INSERT INTO orders (note) VALUES ('new')"
)

func TestRevokedTokenFailsOnItsVeryNextCall(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		srv, db, token := serveShop(s)
		a, replica := srv.session(token), s.serve()
		stdio := s.officialClient(s.stdioTransport(token), sessionRevision)
		call := &mcp.CallToolParams{Name: "query", Arguments: object{"sql": addOrder, "intent": "a test"}}
		a.query(addOrder)
		a.on(replica).query(addOrder)
		_, err := stdio.CallTool(t.Context(), call)
		must(t, err)

		s.run("token", "revoke", s.tokenID("writer"))
		a.post(queryRequest(1, addOrder)).is(401)
		a.on(replica).post(listTools).is(401)
		if result, err := stdio.CallTool(t.Context(), call); err == nil && !result.IsError {
			t.Error("the token still works on stdio")
		}
		db.wantRows("orders", 3)
	})
}

func TestChangesToAUserBindTheNextCall(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		srv, db, token := serveShop(s)
		a := srv.session(token)
		a.query(addOrder)

		s.run("user", "disable", "writer")
		a.post(queryRequest(1, addOrder)).is(401)
		s.run("user", "enable", "writer")
		a = srv.session(token)
		a.query(addOrder)

		s.run("user", "set-groups", "writer", "--groups", "sql.read")
		a.denied("scope", addOrder)
		a.query("TABLE orders")
		s.run("user", "set-groups", "writer", "--groups", "sql.approver")
		wantList(t, a.tools(), "")

		s.run("user", "offboard", "writer")
		a.post(ping).is(401)
		db.wantRows("orders", 2)
	})
}

func TestATokenHasOnlyWhatScopesAndGroupsShare(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, db, _ := serveShop(s)
	admin := srv.session(s.member("admin", "platform.admin"))

	srv.session(s.token("writer", "sql.read")).denied("scope", addOrder)
	srv.session(s.token("writer", "sql.write", "--read-only")).denied("scope", addOrder)
	srv.session(s.token("admin", "sql.write")).query(addOrder)
	s.run("user", "add", "reader", "--groups", "sql.read")
	srv.session(s.token("reader", "sql.write")).denied("scope", addOrder)
	db.wantRows("orders", 1)

	wantNoWords(t, strings.Join(admin.tools(), " "), "query", "list_tables")
	arguments := object{"sql": "SELECT 1", "intent": "a test"}
	hidden, unknown := admin.call("query", arguments).want("error.code", -32602), admin.call("absent", arguments)
	if strings.ReplaceAll(hidden.String(), "query", "absent") != unknown.String() {
		t.Errorf("a hidden tool gives %s, and an unknown one %s", hidden, unknown)
	}
	for _, row := range srv.auditLog().items() {
		if row.text("user") == "admin" && row.text("tool") == "query" && row.text("payload.decision") == "DENY" {
			return
		}
	}
	t.Error("the attempt on the hidden tool is not in the audit log")
}

func login(srv *server, username, password string) reply {
	return srv.send("POST /api/auth/login", encode(object{"username": username, "password": password}))
}

func TestLogin(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		s.feed(password+"\n", "user", "add", "person", "--groups", "sql.read", "--password-stdin")
		srv := s.serve()
		token := login(srv, "person", password).is(200).json().has("token").text("token")
		srv.agent(token).post(initialize(sessionRevision)).is(401)
		srv.send("POST /api/auth/login", "{not json").is(400)

		wrong := login(srv, "person", "not "+password).is(401).body
		s.run("user", "disable", "person")
		for _, r := range []reply{login(srv, "absent", password), login(srv, "a\x00b", password), login(srv, "person", password)} {
			if r.is(401).body != wrong {
				t.Errorf("failures differ: %s and %s", r.body, wrong)
			}
		}

		s.run("user", "enable", "person")
		s.feed("new "+password+"\n", "user", "reset", "person", "--password-stdin")
		login(srv, "person", password).is(401)
		login(srv, "person", "new "+password).is(200)

		log := srv.auditLog()
		log.find("event_type", "SECURITY")
		wantNoWords(t, log.String()+srv.log(), password, token)
	})
}

func TestLoginIsThrottled(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.feed(password, "user", "add", "person", "--groups", "sql.read", "--password-stdin")
	srv := s.serve()
	for range 30 {
		if login(srv, "person", "wrong").status != 401 {
			break
		}
	}
	if login(srv, "person", password).is(429).header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
}
