package differential

import (
	"context"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/store/storetest"
)

// A database is reached directly, with no gateway between.
type database struct {
	t     *testing.T
	url   string
	conn  *pgx.Conn
	types map[uint32]columnType

	// role, if set, is the one that try runs as.
	role string

	// initial is the state that every statement starts from.
	initial state
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDatabase(t *testing.T) *database {
	db := &database{t: t, url: storetest.Database(t), types: map[uint32]columnType{}}
	db.connect()
	t.Cleanup(db.disconnect)
	return db
}

func (db *database) connect() {
	config, err := pgx.ParseConfig(db.url)
	must(db.t, err)
	config.RuntimeParams["TimeZone"], config.RuntimeParams["DateStyle"] = "UTC", "ISO"
	db.conn, err = pgx.ConnectConfig(db.t.Context(), config)
	must(db.t, err)
}

func (db *database) disconnect() { must(db.t, db.conn.Close(context.WithoutCancel(db.t.Context()))) }

func (db *database) name() string {
	address, err := url.Parse(db.url)
	must(db.t, err)
	return strings.TrimPrefix(address.Path, "/")
}

// setPath gives the database a search path, unless path is empty.
func (db *database) setPath(path string) {
	if path != "" {
		db.exec("ALTER DATABASE " + db.name() + " SET search_path = " + path)
	}
	db.disconnect()
	db.connect()
}

// twin copies the files, as a script that reads the clock never loads the same twice.
func (db *database) twin(path string) *database {
	twin := newDatabase(db.t)
	twin.disconnect()
	db.exec("DROP DATABASE " + twin.name() + " WITH (FORCE)")
	db.exec("CREATE DATABASE " + twin.name() + " TEMPLATE " + db.name())
	twin.connect()
	twin.setPath(path)
	return twin
}

func (db *database) exec(sql string, args ...any) {
	db.t.Helper()
	if _, err := db.conn.Exec(db.t.Context(), sql, args...); err != nil {
		db.t.Fatalf("%.200s: %v", sql, err)
	}
}

// texts returns the first column of a query.
func (db *database) texts(sql string, args ...any) []string {
	db.t.Helper()
	rows, err := db.conn.Query(db.t.Context(), sql, args...)
	must(db.t, err)
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		db.t.Fatalf("%.200s: %v", sql, err)
	}
	return texts
}

var copyStart = regexp.MustCompile(`(?m)^COPY .* FROM stdin;\n`)

// load runs a script, which may have rows for COPY as pg_dump writes them.
func (db *database) load(script string) {
	for {
		at := copyStart.FindStringIndex(script)
		if at == nil {
			db.exec(script)
			return
		}
		db.exec(script[:at[0]])
		rows, rest, _ := strings.Cut(script[at[1]:], "\\.\n")
		_, err := db.conn.PgConn().CopyFrom(db.t.Context(), strings.NewReader(rows), script[at[0]:at[1]])
		must(db.t, err)
		script = rest
	}
}
