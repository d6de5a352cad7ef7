package e2e

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/store/storetest"
)

const shopSchema = `
CREATE TABLE products (id int PRIMARY KEY, name text NOT NULL, price numeric(10, 2));
CREATE TABLE orders (id serial PRIMARY KEY, note text);
CREATE TABLE cards (number text);
INSERT INTO products SELECT n, 'Product ' || n, n * 1.5 FROM generate_series(1, 3) n;
INSERT INTO cards VALUES ('card-1');`

// The timeouts outlast patience, so that neither can pass for a cancellation.
const shopPolicy = `
table_access:
  default: read
  tables: {orders: read_write, cards: deny}
limits: {statement_timeout_ms: 120000, lock_timeout_ms: 120000}
`

// A shop is a database for the SQL tools to serve.
type shop struct {
	t   *testing.T
	url string
}

// addShop gives the site SQL tools, on a new database.
func (s *site) addShop() shop {
	s.t.Helper()
	return s.addShopAt(storetest.Database(s.t))
}

func (s *site) addShopAt(url string) shop {
	s.t.Helper()
	s.env = append(s.env, "GATEHOUSE_SQL_URL="+url, "GATEHOUSE_POLICY_FILE="+s.file("policy.yaml", shopPolicy))
	return newShop(s.t, url)
}

func newShop(t *testing.T, url string) shop {
	t.Helper()
	db := shop{t, url}
	_, err := db.connect().Exec(t.Context(), shopSchema)
	must(t, err)
	return db
}

// serveShop is the usual start: a server with SQL tools, and a writer's token.
func serveShop(s *site) (srv *server, db shop, token string) {
	s.t.Helper()
	db = s.addShop()
	token = s.member("writer", "sql.write")
	return s.serve(), db, token
}

func (db shop) connect() *pgx.Conn {
	db.t.Helper()
	conn, err := pgx.Connect(db.t.Context(), db.url)
	must(db.t, err)
	db.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func (db shop) wantRows(from string, want int) {
	db.t.Helper()
	var got int
	must(db.t, db.connect().QueryRow(db.t.Context(), "SELECT count(*) FROM "+from).Scan(&got))
	if got != want {
		db.t.Errorf("%s has %d rows, want %d", from, got, want)
	}
}

// A barrier keeps every statement on orders waiting inside Postgres.
type barrier struct {
	t    *testing.T
	conn *pgx.Conn
}

func (db shop) blockOrders() barrier {
	db.t.Helper()
	b := barrier{db.t, db.connect()}
	_, err := b.conn.Exec(db.t.Context(), "BEGIN; LOCK TABLE orders")
	must(db.t, err)
	return b
}

func (b barrier) awaitWaiting(want int) {
	b.t.Helper()
	eventually(b.t, encode(want)+" statements wait in Postgres", func() bool {
		var got int
		must(b.t, b.conn.QueryRow(b.t.Context(), `SELECT count(*) FROM pg_locks l JOIN pg_database d ON d.oid = l.database
			WHERE datname = current_database() AND relation = 'orders'::regclass AND NOT granted`).Scan(&got))
		return got == want
	})
}

func (b barrier) release() {
	b.t.Helper()
	_, err := b.conn.Exec(b.t.Context(), "COMMIT")
	must(b.t, err)
}
