package records_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkPages loads whole pages over HTTP, audit rows included, with
// 1,000,000 parties and as many leads.
func BenchmarkPages(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkPages(b, "sqlite://"+filepath.Join(b.TempDir(), "gatehouse.db")) })
	b.Run("postgres", func(b *testing.B) { benchmarkPages(b, storetest.Database(b)) })
}

func benchmarkPages(b *testing.B, address string) {
	db := storetest.Open(b, store.Config{URL: address, SecretKey: strings.Repeat("5a", 32)})
	must(b, registry.New(db, map[string]registry.Host{"business": business.Installer{}}).InstallDefaults(b.Context(), identity.Operator))
	seed(b, db)
	client, base := signIn(b, db)
	for _, page := range []struct{ name, path, shows string }{
		{"list", "party", "Firm 10999999"},
		{"page 100", "party?page=100", "Records 4951"},
		{"sorted", "party?sort=name&dir=desc", "Firm 10999999"},
		{"search for a name", "party?q=firm+10765432", "1 record"},
		{"search that all match", "party?q=f", "Firm 10000000"},
		{"search that none match", "party?q=zebra", "Nothing matches"},
		{"view with referrers", "party/10000007", "Bolts"},
		{"list with refs by a select", "lead?by.stage=won", "Firm 1"},
		{"search within a select", "lead?by.stage=new&q=bol", "Bolts"},
		{"sorted within a select", "lead?by.stage=new&sort=expected_close", "Bolts"},
		{"sorted within an empty select", "lead?by.stage=lost&sort=expected_close", "Nothing matches"},
		{"form with a ref", "lead/10000007/edit", "Firm 10000007"},
		{"search in all text", "party?q=zebra&in=all", "Nothing matches"},
	} {
		b.Run(page.name, func(b *testing.B) {
			for b.Loop() {
				response, err := client.Get(base + "/records/" + page.path)
				must(b, err)
				body, err := io.ReadAll(response.Body)
				must(b, err)
				must(b, response.Body.Close())
				if !strings.Contains(string(body), page.shows) {
					b.Fatalf("%s: %.3000s", response.Status, body)
				}
			}
		})
	}
}

func seed(b *testing.B, db *store.Store) {
	ctx, cancel := context.WithTimeout(b.Context(), 5*time.Minute)
	defer cancel()
	rows := func(n int, table, columns, cells string) string {
		return fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT 10000000 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
			INSERT INTO %s (id, created_at, updated_at, version, %s) SELECT CAST(i AS TEXT), '', '', 1, %s FROM n`, 10_000_000+n-1, table, columns, cells)
	}
	statements := []string{
		rows(1_000_000, "m_party", "name, name__folded", `'Firm ' || i, 'firm ' || i`),
		rows(1_000_000, "m_lead", "title, title__folded, stage, party_id", `'Bolts', 'bolts', CASE WHEN i % 50 = 0 THEN 'won' ELSE 'new' END, CAST(i AS TEXT)`),
	}
	if db.Dialect() == store.Postgres { // as autovacuum soon would
		statements = append(statements, `ANALYZE m_party, m_lead`)
	}
	for _, statement := range statements {
		_, err := db.Exec(ctx, statement)
		must(b, err)
	}
}

func signIn(b *testing.B, db *store.Store) (*http.Client, string) {
	const password = "a few words make a good one"
	ctx, people := b.Context(), identity.New(db)
	hash, err := people.HashPassword(ctx, password)
	must(b, err)
	must(b, db.Write(ctx, func(tx *store.Tx) error {
		return people.AddUser(ctx, tx, identity.Operator, "ada", []string{"base.user", "crm.user"}, hash)
	}))
	g, err := gateway.New(ctx, gateway.Config{
		Store: db, Identity: people, Providers: []tool.Provider{business.New(db)}, MetaTool: "obop__meta", RatePerMinute: 1e6,
	})
	must(b, err)
	server := httptest.NewServer(g.Handler())
	b.Cleanup(func() {
		server.Close()
		must(b, g.Close())
	})
	client := server.Client()
	client.Jar, err = cookiejar.New(nil)
	must(b, err)
	response, err := client.PostForm(server.URL+"/signin", url.Values{"username": {"ada"}, "password": {password}})
	must(b, err)
	must(b, response.Body.Close())
	return client, server.URL
}
