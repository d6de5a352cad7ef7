package gateway_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// fillLog adds the rows numbered $1 to $2: calls 3 s apart, with no valid hashes.
// Hardly two calls of a block are alike, which is the worst case for the summary.
const fillLog = `WITH RECURSIVE numbers (n) AS (SELECT CAST($1 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < $2)
	INSERT INTO audit (seq, id, query_id, ts, event_type, user_name, mcp_token_id, tool, tenant_id, database_name,
		agent_name, agent_version, agent_intent, payload, schema_version, hash)
	SELECT 100 + n, '7' || (10000000 + n), 'Q' || (n / 3), CAST($3 AS BIGINT) + n * 1000,
		CASE n % 3 WHEN 0 THEN 'ATTEMPTED' WHEN 1 THEN 'DECIDED' ELSE 'EXECUTED' END,
		CASE WHEN n / 3 % 6000 = 0 THEN 'rare' ELSE 'user' || (n / 3 % 20) END, 'agent' || (n / 3 % 40), 'tool' || (n / 3 % 23),
		'', 'main', 'client', '1.0', 'Look up the orders of last week',
		CASE n % 3 WHEN 0 THEN '{"sql_raw":"SELECT id, total FROM orders WHERE customer_id = ' || n || ' ORDER BY id DESC LIMIT 20"}'
			WHEN 1 THEN '{"decision":"' || CASE WHEN n / 3 % 50 = 0 THEN 'DENY' ELSE 'ALLOW' END || '","tables_touched":["table' || (n / 3 % 7) || '"]}'
			ELSE '{"exec_ms":1.5,"rows_returned":20,"rows_affected":0}' END, 1, $4 FROM numbers`

func BenchmarkPagesOverAMillionAuditRows(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkPages(b, "sqlite://"+filepath.Join(b.TempDir(), "gatehouse.db")) })
	b.Run("postgres", func(b *testing.B) { benchmarkPages(b, storetest.Database(b)) })
}

func benchmarkPages(b *testing.B, address string) {
	check := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	ctx, s := b.Context(), storetest.Open(b, store.Config{URL: address, SecretKey: strings.Repeat("5a", 32)})
	ids := identity.New(s)
	const password = "a long enough password"
	hash, err := ids.HashPassword(ctx, password)
	check(err)
	check(s.Write(ctx, func(tx *store.Tx) error {
		if err := ids.AddUser(ctx, tx, "", "admin", []string{tool.AdminGroup}, hash); err != nil {
			return err
		}
		_, _, err := ids.CreateToken(ctx, tx, "", identity.TokenRequest{User: "admin", Scopes: []string{tool.AdminGroup}, Lifetime: time.Hour})
		return err
	}))
	g, err := gateway.New(ctx, gateway.Config{Store: s, Identity: ids, RatePerMinute: 1 << 30, Log: slog.New(slog.DiscardHandler)})
	check(err)
	defer func() { check(g.Close()) }()

	handler, cookies := g.Handler(), []*http.Cookie{}
	send := func(method, path string, form url.Values) *httptest.ResponseRecorder {
		r, w := httptest.NewRequestWithContext(ctx, method, "http://localhost"+path, strings.NewReader(form.Encode())), httptest.NewRecorder()
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		for _, c := range cookies {
			r.AddCookie(c)
		}
		handler.ServeHTTP(w, r)
		return w
	}
	cookies = send(http.MethodPost, "/signin", url.Values{"username": {"admin"}, "password": {password}}).Result().Cookies()
	send(http.MethodGet, "/audit", nil) // checks the chain while it is whole

	const rows = 1_000_002
	start := time.Now().Add(-rows * time.Second)
	for n := 0; n < rows; n += 50_000 {
		_, err := s.Exec(ctx, fillLog, n, min(n+50_000, rows)-1, start.UnixMilli(), make([]byte, 32))
		check(err)
	}
	filled := time.Now()
	for strings.Contains(send(http.MethodGet, "/audit", nil).Body.String(), "still being indexed") {
		check(ctx.Err())
	}
	b.Logf("summarized in %s", time.Since(filled))

	day := start.UTC().AddDate(0, 0, 1).Format(time.DateOnly)
	for _, c := range []struct {
		name, path string
		lines      int
	}{
		{"home", "/", 0},
		{"newest", "/audit", 50},
		{"oldest", "/audit?before=1000", 50},
		{"agent on a day", fmt.Sprintf("/audit?agent=agent3&from=%s&to=%[1]s", day), 50},
		{"denied in a table", "/audit?show=denied&table=table3", 50},
		{"rare person", "/audit?person=rare", 50},
		{"absent tool", "/audit?tool=none", 0},
		{"absent pair", "/audit?person=user1&agent=agent2", 0},
		{"absent type", "/audit?show=policy", 0},
		{"detail", "/audit/rows/710000004", 0},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				w := send(http.MethodGet, c.path, nil)
				if lines := strings.Count(w.Body.String(), "<time "); w.Code != http.StatusOK || lines != c.lines {
					b.Fatalf("got %d with %d lines, want %d", w.Code, lines, c.lines)
				}
			}
		})
	}
}
