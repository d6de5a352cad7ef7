package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestWhatHangsIsGivenUp(t *testing.T) {
	t.Parallel()
	overlap(t, map[string]func(*testing.T){
		"a Postgres store":          postgresStoreHangs,
		"a SQLite store under load": func(t *testing.T) { surviveUnderLoad(sqliteSite(t), holdWriteLock) },
		"a SQLite store at rest":    func(t *testing.T) { surviveAtRest(sqliteSite(t), holdWriteLock) },
		"the target, on SQLite":     func(t *testing.T) { targetHangs(sqliteSite(t)) },
		"the target, on Postgres":   func(t *testing.T) { targetHangs(newTeamSite(t)) },
		"clients, on SQLite":        func(t *testing.T) { clientsStall(sqliteSite(t)) },
		"clients, on Postgres":      func(t *testing.T) { clientsStall(newTeamSite(t)) },
	})
}

func targetHangs(s *site) {
	t := s.t
	proxy := newFreezer(t, storetest.Database(t))
	l := &ledger{site: s, db: s.addShopAt(proxy.url), token: s.member("clerk", ledgerGroups)}
	s.file("policy.yaml", strings.ReplaceAll(shopPolicy, "120000", "5000"))
	srv := s.serve()
	a := srv.session(l.token)
	content(l.order(a).is(200).json(), false)

	thaw := proxy.freeze(t)
	crowd := a.crowd(t.Context(), 30, queryRequest(1, addOrder))
	content(l.party(a).is(200).json(), false)
	for _, r := range crowd() {
		content(r.is(200).json(), true).want("error.sqlstate", "08006").has("error.hint", "auditId")
	}
	// No other replica would do better.
	srv.send("GET /ready", "").is(200)
	thaw()
	l.wantRecovery(a)
	l.db.wantRows("orders WHERE note = 'new'", 0)
}

// dial sends text on a connection of its own.
func (s *server) dial(text string) net.Conn {
	s.t.Helper()
	conn, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", strings.TrimPrefix(s.url, "http://"))
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	must(s.t, conn.SetReadDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(conn, text)
	must(s.t, err)
	return conn
}

// wire is a POST as its bytes.
func (a agent) wire(body string) string {
	return fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: %s\r\n%s\r\nContent-Length: %d\r\n\r\n%s",
		strings.TrimPrefix(a.server.url, "http://"), strings.Join(a.headers, "\r\n"), len(body), body)
}

func clientsStall(s *site) {
	t := s.t
	db, token := s.addShop(), s.member("writer", "sql.write")
	s.file("policy.yaml", strings.Replace(shopPolicy, "limits: {", "limits: {max_bytes: 1000000, ", 1))
	srv := s.serve()
	a := srv.session(token)
	const large = "SELECT repeat('x', 900000) AS x"
	if got := len(a.query(large).text("rows.0.x")); got != 900000 {
		t.Fatalf("the large answer has %d bytes", got)
	}

	// The body that arrives is a whole write: only its padding is missing.
	write := a.wire(queryRequest(1, addOrder) + " ")
	slowHeaders, slowBody := srv.dial(write[:40]), srv.dial(write[:len(write)-1])
	// These answers are more than the kernel buffers.
	deaf := srv.dial(strings.Repeat(a.wire(queryRequest(1, large)), 24))
	a.query(addOrder)

	_, err := io.ReadAll(slowHeaders)
	must(t, err)
	response, err := http.ReadResponse(bufio.NewReader(slowBody), nil)
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	wantWords(t, reply{t, response.StatusCode, response.Header, string(body), err}.is(400).body, "too slowly")
	eventually(t, "the client that reads nothing is dropped", func() bool {
		_, err := io.WriteString(deaf, "\n")
		return err != nil
	})
	a.query("SELECT count(*) AS n FROM orders").want("rows.0.n", 1)
	db.wantRows("orders", 1)
}
