package pgexec

import (
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/bouncertest"
)

// unreached is only ever parsed.
const unreached = "postgres://u:hunter2@db.invalid/app?"

// withoutDefaults keeps the machine's own libpq settings out of a test.
func withoutDefaults(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "PG") {
			t.Setenv(name, "")
			_ = os.Unsetenv(name) // Setenv restores it
		}
	}
}

func mustParse(t *testing.T, url string) parsedURL {
	t.Helper()
	parsed, err := parseURL(url)
	if err != nil {
		t.Fatalf("%s: %v", url, err)
	}
	return parsed
}

func TestOtherClientsURLsConnect(t *testing.T) {
	direct := newDatabase(t, "")
	for _, base := range []string{direct, bouncertest.Start(t, direct, 1)} {
		_, address, _ := strings.Cut(base, "://")
		for _, c := range []struct{ scheme, query, name string }{
			{"postgresql", "schema=public", "gatehouse"},
			{"postgresql", "pgbouncer=true&connection_limit=1", "gatehouse"},
			{"postgresql", "pool_timeout=0&socket_timeout=5&statement_cache_size=0&sslaccept=accept_invalid_certs&max_idle_connection_lifetime=9", "gatehouse"},
			{"jdbc:postgresql", "currentSchema=a,b&ApplicationName=My+App&ssl=false&prepareThreshold=0&targetServerType=primary", "My App"},
			{"postgresql+asyncpg", "prepared_statement_cache_size=0&ssl=prefer", "gatehouse"},
			{"postgis", "pool=5&encoding=unicode&prepared_statements=false&schema_search_path=a", "gatehouse"},
			{"postgres", "uselibpqcompat=true&supa=base-pooler.x&workaround=supabase-pooler.vercel&channel_binding=prefer", "gatehouse"},
			{"postgres", "keepalives=1&keepalives_idle=30&tcp_user_timeout=9000&gssencmode=disable&application_name=a+b", "a+b"},
			{"postgres", "options=-c%20search_path%3Da&search_path=b", "gatehouse"},
		} {
			p := open(t, withOption(c.scheme+"://"+address, c.query))
			equal(t, mustRead(t, p, `SELECT current_setting('application_name') AS name`), `[{"name":"`+c.name+`"}]`)
			p.Close()
		}
	}

	p := open(t, withOption(direct, "options=-c work_mem=5MB -csearch_path=a --app.note=x%5C%20y&lock_timeout=1&app.tier=gold"))
	equal(t, mustRead(t, p, `SELECT concat_ws('|', current_setting('work_mem'), current_setting('app.note'), current_setting('app.tier')) AS s`),
		`[{"s":"5MB|x y|gold"}]`)
	_, err := open(t, withOption(direct, "no_such_setting=1")).Read(t.Context(), session("a"), statement(`SELECT 1`))
	equal(t, strings.Contains(fmt.Sprint(err), `"no_such_setting"`), true)
}

func TestPgbouncerParameterLeavesNothingInTheSession(t *testing.T) {
	direct := newDatabase(t, awkwardDefaults)
	for option, want := range map[string]placement{"pgbouncer=true": inEachTransaction, "pgbouncer=1": inEachTransaction, "pgbouncer=false": inSession} {
		p := open(t, withOption(direct, option+"&connection_limit=1"))
		checkPinnedSettings(t, p)
		err := p.use(t.Context(), session("a"), func(c *conn) error {
			equal(t, c.placement, want)
			return nil
		})
		equal(t, err, nil)
	}
}

func TestPoolSizeFromTheURL(t *testing.T) {
	for text, want := range map[string]int32{
		unreached:                        16,
		unreached + "connection_limit=1": 1,
		unreached + "pool=5":             5,
		unreached + "connection_limit=1&pool_max_conns=7": 7,
		unreached + "pool_max_conns=7&connection_limit=1": 7,
		"postgres://u:pool_max_conns@db.invalid":          16,
		"host=db.invalid connection_limit=3":              3,
		"host=db.invalid pool_max_conns = 2 pool=3":       2,
		"": 16,
	} {
		equal(t, fmt.Sprint(text, mustParse(t, text).config.MaxConns), fmt.Sprint(text, want))
	}
}

func TestLibpqStringsKeepTheirMeaning(t *testing.T) {
	withoutDefaults(t)
	describe := func(c *pgconn.Config) string {
		return fmt.Sprintln(c.Host, c.Port, c.User, c.Password, c.Database, c.RuntimeParams, len(c.Fallbacks), tlsOf(c))
	}
	for _, text := range []string{
		"postgres://u:a?b=c&d@db.invalid/app?sslmode=require",
		"postgresql://u:a+b%40@one.invalid:1,[::1]:2/my%20app?application_name=x&",
		"postgres:///app?host=/run/postgresql&password=a+b&user=u@corp",
		"postgres://db.invalid?options=-c%20TimeZone%3DUTC+3&application_name= padded ",
		"postgres://db.invalid/app?options=endpoint%3Dep-1&ssl=true",
		`host=db.invalid password='a b\'://c' options='-c work_mem=5MB' dbname=app`,
		"host=db.invalid password=",
	} {
		want, err := pgconn.ParseConfig(text)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, describe(&mustParse(t, text).config.ConnConfig.Config), describe(want))
	}
}

func tlsOf(c *pgconn.Config) string {
	switch {
	case c.TLSConfig == nil:
		return "disable"
	case len(c.Fallbacks) > 0 && c.Fallbacks[0].TLSConfig == nil:
		return "prefer"
	case c.TLSConfig.InsecureSkipVerify:
		return "require"
	}
	return "verify-full"
}

func TestSecurityParametersAreMapped(t *testing.T) {
	withoutDefaults(t)
	const jdbc = "jdbc:postgresql://db.invalid/app?"
	for text, want := range map[string]string{
		unreached + "sslmode=no-verify":                              "require",
		unreached + "ssl=no-verify":                                  "require",
		unreached + "ssl=true":                                       "require",
		unreached + "ssl=1":                                          "verify-full",
		unreached + "ssl=require":                                    "require",
		unreached + "ssl=false":                                      "prefer",
		unreached + "sslmode=verify-full&ssl=0":                      "verify-full",
		unreached + "requiressl=1":                                   "require",
		unreached + "sslMode=verify-full":                            "verify-full",
		unreached + "sslaccept=strict&sslmode=require":               "verify-full",
		unreached + "sslaccept=accept_invalid_certs&sslmode=require": "require",
		"host=db.invalid gssencmode=disable requiressl=1":            "require",
		"host=db.invalid sslaccept=strict sslmode=require":           "verify-full",
		jdbc + "ssl":                          "verify-full",
		jdbc + "ssl=true":                     "verify-full",
		jdbc + "sslmode=verify-full&ssl=true": "verify-full",
		jdbc + "ssl=true&sslmode=require":     "require",
		jdbc + "ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory": "require",
	} {
		config := mustParse(t, text).config.ConnConfig
		equal(t, fmt.Sprint(text, " ", tlsOf(&config.Config), config.RuntimeParams), text+" "+want+"map[]")
	}
	equal(t, mustParse(t, jdbc+"channelBinding=require").config.ConnConfig.ChannelBinding, "require")
	equal(t, mustParse(t, unreached+"channel_binding=require").config.ConnConfig.ChannelBinding, "require")
}

func TestRefusedURLs(t *testing.T) {
	withoutDefaults(t)
	refused := func(text, want string) {
		t.Helper()
		_, err := Open(text)
		_, _, pathErr := SearchPathOf(text)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") || got != fmt.Sprint(pathErr) {
			t.Errorf("%s: got %v and %v, want %s", text, err, pathErr, want)
		}
	}
	for _, param := range strings.Fields(`gssencmode=require gssEncMode=require sslcrl=revoked.pem requirepeer=postgres hostaddr=192.0.2.1
		ssl_min_protocol_version=TLSv1.3 sslidentity=me.p12&sslpassword=hunter2 sslcert=server.pem sslfactory=com.example.Pinned
		oauth_client_secret=hunter2 readOnly=true ssl=hunter2 ssl= connection_limit=0 connection_limit=many pgbouncer=maybe`) {
		name, _, _ := strings.Cut(param, "=")
		refused(unreached+param, "because of `"+name+"`")
	}
	refused("host=db.invalid password=hunter2 gssencmode=require", "because of `gssencmode`")
	for _, text := range []string{"mysql://u:hunter2@db.invalid/app?a=b", "jdbc:postgresql:app?password=hunter2", unreached + "password=a&hunter2"} {
		refused(text, "write postgres://")
	}
}

func TestSearchPathOf(t *testing.T) {
	withoutDefaults(t)
	check := func(text, wantPath, wantFirst, wantSent string) {
		t.Helper()
		path, first, err := SearchPathOf(text)
		equal(t, fmt.Sprintln(text, path, "|", first, err, mustParse(t, text).config.ConnConfig.RuntimeParams),
			fmt.Sprintln(text, wantPath, "|", wantFirst, nil, "map["+wantSent+"]"))
	}
	check(unreached, "", "", "")
	check(unreached+"schema=My,%22App", "", `My,"App`, "")
	check(unreached+"search_path=a,%22B%22&schema=c", `a,"B"`, "c", "")
	check(unreached+"SEARCH_PATH=a", "a", "", "")
	check(unreached+"currentSchema=a,b", "a,b", "", "")
	check(unreached+"search_path=a&options=-csearch_path%3Db&currentSchema=c", "a", "", "")
	check(unreached+"options=-c search_path=a,b", "a,b", "", "")
	check(unreached+"options=-c+search_path%3Da+-c+work_mem%3D5MB", "a", "", "options:-c work_mem=5MB")
	check(`host=db.invalid options='-c search_path=a,\\ b'`, "a, b", "", "")
	check(`host=db.invalid currentSchema='"it\'s"'`, `"it's"`, "", "")
	t.Setenv("PGOPTIONS", "-c search_path=env -c work_mem=5MB")
	check(unreached, "env", "", "options:-c work_mem=5MB")
	check(unreached+"options=--search-path%3Da", "a", "", "")
}

func TestOptionsAreReadAsPostgresReadsThem(t *testing.T) {
	direct := newDatabase(t, `DO $$BEGIN EXECUTE format('ALTER DATABASE %I SET search_path = unset', current_database()); END$$`)
	seen := func(options string) (path, others string) {
		t.Helper()
		c := connect(t, withOption(direct, "options="+strings.ReplaceAll(url.QueryEscape(options), "+", "%20")))
		err := c.QueryRow(t.Context(), `SELECT current_setting('search_path'),
			concat_ws('|', current_setting('DateStyle'), current_setting('work_mem'), current_setting('app.note', true))`).Scan(&path, &others)
		if err != nil {
			t.Fatalf("%s: %v", options, err)
		}
		return path, others
	}
	for _, options := range []string{
		`-c search_path=a,b`, `-csearch_path=a`, `--search_path=a`, `--search-path=a`, `-c Search-Path=A`, "\t-c\n search_path=a ",
		`-c search_path=a,\ "b\ c\\d"`, `-c search\_path=a=b`, `-c search_path=a -c work_mem=5MB --search_path=b`, `-ec search_path=a`,
		`-c app.note=x\ -csearch_path=no -c search_path=a -S 2048`,
	} {
		rest, path := cutSearchPath(options)
		wantPath, wantOthers := seen(options)
		leftPath, others := seen(rest)
		equal(t, fmt.Sprintln(options, path, leftPath, others), fmt.Sprintln(options, wantPath, "unset", wantOthers))
	}
}
