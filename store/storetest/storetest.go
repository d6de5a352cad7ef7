// Package storetest gives tests real databases: empty stores on both engines,
// and Postgres clusters to stop and start. A missing Postgres fails the test.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/store"
)

// processCluster lives as long as the test process.
var processCluster = sync.OnceValues(startCluster)

// Database returns the URL of an empty Postgres database, which is dropped when
// the test ends. It is on the server that GATEHOUSE_TEST_POSTGRES names, or else
// on a throwaway cluster.
func Database(t testing.TB) string {
	t.Helper()
	server := os.Getenv("GATEHOUSE_TEST_POSTGRES")
	if server == "" {
		cluster, err := processCluster()
		if err != nil {
			t.Fatal(err)
		}
		server = cluster.URL
	}
	address, err := url.Parse(server)
	if err != nil || !strings.HasPrefix(address.Scheme, "postgres") {
		t.Fatal("GATEHOUSE_TEST_POSTGRES must be a postgres:// URL")
	}
	name := "gatehouse_test_" + strings.ToLower(rand.Text())
	if err := execute(server, "CREATE DATABASE "+name+" TEMPLATE template0 ENCODING 'UTF8'"); err != nil {
		t.Fatalf("create a test database: %v", err)
	}
	t.Cleanup(func() {
		if err := execute(server, "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
			t.Errorf("drop the test database: %v", err)
		}
	})
	address.Path = "/" + name
	return address.String()
}

// execute has its own context, as a test's is cancelled before its cleanups run.
func execute(server, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	_, err = conn.Exec(ctx, statement)
	return err
}

// Each runs test once on an empty SQLite store and once on an empty Postgres
// store. Both configurations carry a SecretKey.
func Each(t *testing.T, test func(t *testing.T, cfg store.Config)) {
	t.Helper()
	key := strings.Repeat("5a", 32)
	t.Run("sqlite", func(t *testing.T) {
		test(t, store.Config{URL: "sqlite://" + filepath.Join(t.TempDir(), "gatehouse.db"), SecretKey: key})
	})
	t.Run("postgres", func(t *testing.T) {
		test(t, store.Config{URL: Database(t), SecretKey: key})
	})
}

// Open opens a store, which is closed when the test ends.
func Open(t testing.TB, cfg store.Config) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), cfg)
	if err != nil {
		t.Fatalf("open the store: %v", err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Errorf("close the store: %v", err)
		}
	})
	return s
}
