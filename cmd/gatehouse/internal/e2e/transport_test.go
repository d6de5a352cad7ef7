package e2e

import (
	"strconv"
	"strings"
	"testing"
)

func TestInitializeNegotiates(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	a := s.serve().agent(s.member("reader", "sql.read"))
	for asked, want := range map[string]string{
		"2025-11-25": "2025-11-25", "2025-06-18": "2025-06-18", "2025-03-26": "2025-03-26",
		"2024-11-05": "2025-11-25", "1999-01-01": "2025-11-25",
	} {
		r := a.post(initialize(asked)).is(200)
		answer := r.json().want("result.protocolVersion", want).want("result.serverInfo.name", "gatehouse").
			has("result.instructions", "result.capabilities.tools")
		if r.header.Get("Mcp-Session-Id") == "" || answer.text("result.capabilities.tools.listChanged") == "true" {
			t.Errorf("%s: want a session, and no announced changes: %v %s", asked, r.header, answer)
		}
	}
}

func TestMissingOrBadTokenGetsTheChallenge(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	token := s.member("reader", "sql.read")
	srv := s.serve()
	for _, header := range []string{"Authorization:", bearer("wrong"), bearer(token + "x"), bearer(indexerToken), "Authorization: Basic " + token} {
		for _, route := range []string{"POST /mcp", "DELETE /mcp"} {
			wantWords(t, srv.send(route, initialize(sessionRevision), header).is(401).header.Get("WWW-Authenticate"),
				"Bearer ", `resource_metadata="`+srv.url+`/.well-known/oauth-protected-resource/mcp"`)
		}
	}
	srv.send("POST /mcp", initialize(sessionRevision), "Authorization: bearer "+token).is(200)
}

func TestAnswersArePlainJSON(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	a := s.serve().session(s.member("reader", "sql.read"))
	for _, accept := range []string{"Accept: application/json", "Accept: */*", "Accept:", "Accept: text/event-stream, application/json"} {
		a.with(accept).post(ping).is(200).json().want("result", object{})
	}
	a.with("Accept: text/event-stream").send("GET /mcp", "").is(405)
	a.with("MCP-Protocol-Version:").post(ping).is(200)
	a.with("MCP-Protocol-Version: 1999-01-01").post(ping).is(400)

	for _, id := range []any{"text", 0, 9007199254740993} {
		a.post(request(id, "ping", object{})).is(200).json().want("id", id)
	}
	a.post(request(1, "no/such", object{})).json().want("error.code", -32601)
	a.post(request(1, "tools/list", object{"cursor": "not a cursor"})).json().want("error.code", -32602)
}

func TestBatchesOnlyOnTheRevisionThatHasThem(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	a := s.serve().agent(s.member("reader", "sql.read"))
	batch := "[" + ping + "," + initialized + "," + listTools + "]"

	old := a.open("2025-03-26").with("MCP-Protocol-Version:")
	wantList(t, old.post(batch).is(200).json().each("id"), "1 2")
	old.post("[" + initialized + "]").is(202)
	old.post("[]").json().want("error.code", -32600)
	for _, revision := range []string{"2025-06-18", "2025-11-25"} {
		newer := a.open(revision)
		newer.post(batch).is(400)
		newer.with("MCP-Protocol-Version:").post(batch).is(400)
	}
}

func TestSessions(t *testing.T) {
	t.Parallel()
	eachStore(t, func(_ *testing.T, s *site) {
		token, other := s.member("reader", "sql.read"), s.member("other", "sql.read")
		srv, replica := s.serve(), s.serve()
		a := srv.session(token)

		srv.agent(token).post(listTools).is(400).json().has("error.message")
		a.with("Mcp-Session-Id: unknown").post(ping).is(404)
		a.with(bearer(other)).post(ping).is(404)
		a.with(bearer(other)).send("DELETE /mcp", "").is(404)
		a.on(replica).post(ping).is(200)

		if r := a.send("DELETE /mcp", ""); r.status != 200 {
			r.is(204)
		}
		a.post(ping).is(404)
		a.on(replica).post(ping).is(404)
		a.send("DELETE /mcp", "").is(404)
	})
}

func TestThe26thSessionEndsTheLeastRecentlyUsed(t *testing.T) {
	t.Parallel()
	eachStore(t, func(_ *testing.T, s *site) {
		token, srv := s.member("reader", "sql.read"), s.serve()
		bystander := srv.session(s.token("reader", "sql.read"))
		var sessions []agent
		for range 25 {
			sessions = append(sessions, srv.session(token))
		}
		sessions[0].post(ping).is(200)
		newest := srv.session(token)

		sessions[1].post(ping).is(404)
		for _, a := range append(sessions[2:], sessions[0], newest, bystander) {
			a.post(ping).is(200)
		}
	})
}

func TestSessionSurvivesARestartButNotTwoIdleHours(t *testing.T) {
	t.Parallel()
	eachStore(t, func(_ *testing.T, s *site) {
		a := s.serve().session(s.member("reader", "sql.read"))
		for _, step := range []struct{ idleMinutes, status int }{{110, 200}, {130, 404}} {
			a.server.stop()
			s.tamper(`UPDATE mcp_sessions SET used_at_us = used_at_us - $1`, int64(step.idleMinutes)*60e6)
			a = a.on(s.serve())
			a.post(ping).is(step.status)
		}
	})
}

func TestRateLimitIsByToken(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		token, other := s.member("reader", "sql.read"), s.member("other", "sql.read")
		srv := s.with("GATEHOUSE_RATE_PER_MINUTE=10").serve()
		a := srv.session(token)
		for range 8 {
			a.post(ping).is(200)
		}
		wait := a.post(ping).is(429).header.Get("Retry-After")
		if seconds, err := strconv.Atoi(wait); err != nil || seconds < 1 || seconds > 60 {
			t.Errorf("Retry-After is %q", wait)
		}
		srv.session(other).post(ping).is(200)
	})
}

func TestDefaultRateIs600(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	a := s.serve().session(s.member("reader", "sql.read"))
	for range 598 {
		a.post(ping).is(200)
	}
	a.post(ping).is(429)
}

func TestOrigins(t *testing.T) {
	t.Parallel()
	s := newSite(t, "GATEHOUSE_PUBLIC_URL=https://gate.example", "GATEHOUSE_ALLOWED_ORIGINS=https://a.example, https://b.example")
	srv := s.serve()
	a := srv.session(s.member("reader", "sql.read"))

	for _, origin := range []string{"https://gate.example", "https://a.example", "https://b.example", srv.url} {
		a.with("Origin: " + origin).post(ping).is(200)
	}
	for _, origin := range []string{"https://other.example", "http://a.example", "https://a.example.other.example", "http://127.0.0.1:1", "null"} {
		a.with("Origin: " + origin).post(ping).is(403)
		srv.send("OPTIONS /mcp", "", "Origin: "+origin, "Access-Control-Request-Method: POST").is(403)
	}
	// After DNS rebinding, the origin matches the host.
	a.with("Origin: http://other.example", "Host: other.example").post(ping).is(403)
	// A proxy on the same machine passes the public host on.
	a.with("Host: gate.example").post(ping).is(200)

	preflight := srv.send("OPTIONS /mcp", "", "Origin: https://a.example", "Access-Control-Request-Method: POST",
		"Access-Control-Request-Headers: authorization,content-type,mcp-method,mcp-name,mcp-protocol-version,mcp-session-id").is(204).header
	wantWords(t, preflight.Get("Access-Control-Allow-Origin"), "https://a.example")
	wantWords(t, preflight.Get("Access-Control-Allow-Methods"), "POST", "DELETE")
	wantWords(t, strings.ToLower(preflight.Get("Access-Control-Allow-Headers")),
		"authorization", "content-type", "mcp-method", "mcp-name", "mcp-protocol-version", "mcp-session-id")

	refused := a.with("Origin: https://a.example", "Authorization:").post(ping).is(401).header
	wantWords(t, refused.Get("Access-Control-Allow-Origin"), "https://a.example")
	wantWords(t, strings.ToLower(refused.Get("Access-Control-Expose-Headers")), "mcp-session-id", "www-authenticate")
}

func TestStatelessRevision(t *testing.T) {
	t.Parallel()
	srv, _, token := serveShop(newSite(t))
	a := srv.agent(token)

	discovered := a.stateless("server/discover", object{}).is(200)
	wantWords(t, discovered.json().text("result.supportedVersions"), statelessRevision)
	if id := discovered.header.Get("Mcp-Session-Id"); id != "" {
		t.Errorf("it opened the session %s", id)
	}
	a.stateless("tools/list", object{}).is(200).json().
		want("result.resultType", "complete").want("result.cacheScope", "private").has("result.ttlMs", "result.tools.0")

	call := object{"name": "query", "arguments": object{"sql": "SELECT 1 AS n", "intent": "a test"}}
	result := content(a.stateless("tools/call", call).is(200).json().want("result.resultType", "complete"), false).want("rows.0.n", 1)
	srv.auditLog().find("id", result.text("auditId")).want("agent_name", "e2e").want("agent_version", "7")

	for _, header := range []string{"Mcp-Method:", "Mcp-Method: tools/list", "Mcp-Name:", "Mcp-Name: list_tables", "MCP-Protocol-Version:"} {
		a.stateless("tools/call", call, header).is(400).json().want("error.code", -32020)
	}
}

func TestDiscoveryDocuments(t *testing.T) {
	t.Parallel()
	for _, public := range []string{"", "https://gate.example"} {
		srv := newSite(t, "GATEHOUSE_PUBLIC_URL="+public).serve()
		if public == "" {
			public = srv.url
		}
		get := func(path string) doc {
			t.Helper()
			return srv.send("GET "+path, "", "X-Forwarded-Host: other.example", "X-Forwarded-Proto: https").is(200).json()
		}
		resource := get("/.well-known/oauth-protected-resource/mcp").want("resource", public+"/mcp")
		get("/.well-known/oauth-protected-resource").want("", resource.value)

		card := get("/.well-known/mcp/server-card.json").has("name", "version", "$comment", "serverInfo", "transport", "endpoint", "capabilities")
		wantWords(t, card.String(), public+"/mcp", "streamable-http", "Authorization", sessionRevision, statelessRevision)
		get("/mcp/server-card").want("", card.value)
		wantWords(t, get("/.well-known/ai-catalog.json").text("entries.0"), public, "server-card")
	}
}

// A client follows the challenge to the authorization server that it names.
func TestANamedAuthorizationServerExists(t *testing.T) {
	t.Parallel()
	srv := newSite(t).serve()
	for _, issuer := range srv.send("GET /.well-known/oauth-protected-resource/mcp", "").is(200).json().at("authorization_servers").each("") {
		srv.send("GET /.well-known/oauth-authorization-server", "").is(200).json().want("issuer", issuer)
	}
}
