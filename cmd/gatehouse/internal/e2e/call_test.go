package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

// call runs `gatehouse call`, and wants an exit code and words on stderr.
func (s *site) call(code int, words string, args ...string) outcome {
	s.t.Helper()
	o := s.try("", append([]string{"call"}, args...)...)
	if o.code != code || !strings.Contains(o.stderr, words) || (code == 0) != (o.stderr == "") {
		s.t.Fatalf("gatehouse call %q exits %d with %q and %q; want %d and %q", args, o.code, o.stdout, o.stderr, code, words)
	}
	return o
}

func statement(sql string) string { return encode(object{"sql": sql, "intent": "test the command"}) }

func TestCallGivesEachOutcomeItsExitCode(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.addShop()
	s.file("policy.yaml", shopPolicy+"approvals: {writes: true}\n")
	s.person("owner", "sql.write,sql.approver,crm.user")
	agent := s.with("GATEHOUSE_TOKEN=" + s.token("owner", "sql.write,crm.user"))
	compact := s.with("GATEHOUSE_TOKEN=" + s.token("owner", "sql.write,crm.user", "--compact"))
	srv := s.serve()

	// The address comes from the store, and no arguments are an empty object.
	parse(t, agent.call(0, "", "list_tables").stdout).at("tables").find("name", "orders")
	wantWords(t, agent.call(0, "", "--list").stdout, "lead__create", "plan__get", "sql,intent")
	parse(t, agent.call(0, "", "--list", "--json").stdout).find("name", "query").has("inputSchema.properties.sql")
	wantNoWords(t, compact.call(0, "", "--list").stdout, "lead__create")
	parse(t, compact.feed(`{"title": "Bolts"}`+"\n", "call", "lead__create", "-")).want("value.title", "Bolts")

	parse(t, agent.call(3, "denied: ", "query", statement("TABLE cards")).stdout).want("policy_rule", "table_access")
	for _, name := range []string{"invoice__list", "größe \n"} {
		agent.call(3, "has no such tool", name)
	}
	parse(t, agent.call(1, "division by zero", "query", statement("SELECT 1 / 0")).stdout).has("auditId")
	agent.call(1, "title", "lead__create")

	insert := statement("INSERT INTO orders (note) VALUES ('new')")
	held := agent.call(4, srv.url+"/approvals/", "query", insert)
	db.wantRows("orders", 0)
	srv.restLogin("owner").approve(parse(t, held.stdout).text("plan_id")).is(200)
	parse(t, agent.call(0, "", "plan__get", captures(`plan__get with '(.*)'`, held.stderr)[0]).stdout).want("value.status", "approved")
	parse(t, agent.call(0, "", "query", insert).stdout).has("repeat_of")
	db.wantRows("orders", 1)

	s.call(6, "set GATEHOUSE_TOKEN", "list_tables")
	for _, token := range []string{"wrong-secret", "wrong-secret\nand more"} {
		wantNoWords(t, s.with("GATEHOUSE_TOKEN="+token).call(6, "the token was refused", "list_tables").stderr, "wrong-secret")
	}
	wantWords(t, srv.send("GET /metrics", "").is(200).body, "gatehouse_sessions_open 0\n")
	wantWords(t, s.run("audit", "export"), `"gatehouse call"`)

	// Another machine has no store, and gets none.
	elsewhere := newSite(t, "GATEHOUSE_TOKEN="+agent.setting("GATEHOUSE_TOKEN"))
	elsewhere.call(0, "", "list_tables", "--url", srv.url+"/mcp")
	elsewhere.with("GATEHOUSE_PUBLIC_URL="+srv.url).call(0, "", "list_tables")
	if files, err := os.ReadDir(elsewhere.dir); err != nil || len(files) > 0 {
		t.Errorf("the command left %v (%v)", files, err)
	}
	agent.with("GATEHOUSE_SECRET_KEY="+strings.Repeat("5a", 32)).call(5, "give it with --url", "list_tables")

	srv.stop()
	agent.call(5, "not available at "+srv.url, "list_tables")
}

func TestCallKeepsValuesExactAndTheTerminalSafe(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	_, _, token := serveShop(s)
	agent := s.with("GATEHOUSE_TOKEN=" + token)

	const number = "123456789012345678901234567890.10"
	out := agent.call(0, "", "query", `{"sql": "SELECT to_json($1::numeric) AS n, $2::json AS j", "intent": "test numbers",
		"params": [`+number+`, "{\"a\": 1e400,\r\n\t\"a\": []}"]}`).stdout
	wantWords(t, out, "\n    "+`{"n":`+number+`,"j":{"a":1e400,"a":[]}}`+"\n")

	const steering = "<a> \x1b[2J \u009b \u202e \x7f \r"
	echo := func(sql string) string {
		return encode(object{"sql": sql, "params": []string{steering}, "intent": "test escapes"})
	}
	read, failed := agent.call(0, "", "query", echo("SELECT $1::text AS v")), agent.call(1, "integer", "query", echo("SELECT $1::text::int"))
	parse(t, read.stdout).want("rows.0.v", steering)
	wantNoWords(t, read.stdout+failed.stdout+failed.stderr, "\x1b", "\u009b", "\u202e", "\x7f", "\r")
}

func TestCallSendsNothingThatIsMalformed(t *testing.T) {
	t.Parallel()
	gateway := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }))
	t.Cleanup(gateway.Close)
	s := newSite(t, "GATEHOUSE_TOKEN=token", "GATEHOUSE_PUBLIC_URL="+gateway.URL)
	for _, c := range []struct {
		words string
		args  []string
	}{
		{"name a tool", nil},
		{"takes no tool", []string{"--list", "query"}},
		{"in quotes", []string{"query", `{"sql":`, `"SELECT 1"}`}},
		{"at byte 1", []string{"query", `{sql: 1}`}},
		{"not valid JSON", []string{"query", `{}, "name": "write"`}},
		{"duplicate", []string{"query", `{"a": 1, "a": 2}`}},
		{"UTF-8", []string{"query", "{\"a\": \"\xff\"}"}},
		{"not valid JSON", []string{"query", "-"}},
		{"a JSON object", []string{"query", "null"}},
		{"--url", []string{"query", "--url", ""}},
		{"--url", []string{"query", "--url", strings.TrimPrefix(gateway.URL, "http://")}},
		{"--url", []string{"query", "--url", strings.Replace(gateway.URL, "//", "//user:secret@", 1)}},
	} {
		wantNoWords(t, s.call(2, c.words, c.args...).stderr, "secret")
	}
	if o := s.try(encode(object{"sql": strings.Repeat("x", 1<<20)}), "call", "query", "-"); o.code != 2 || !strings.Contains(o.stderr, "1 MiB") {
		t.Errorf("large arguments give %+v", o)
	}
}

// Only exit code 5 may tell a script that a write is safe to repeat.
func TestCallTellsWhetherAnUnansweredCallMayHaveRun(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	t.Cleanup(other.Close)
	answers := func(status int, kind, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", kind)
			w.WriteHeader(status)
			_, _ = w.Write([]byte(body))
		}
	}
	const busy = `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"try again \u001b[2J"}}`
	for name, c := range map[string]struct {
		handler http.Handler
		code    int
		words   string
	}{
		"a redirect":      {http.RedirectHandler(other.URL+"/mcp", http.StatusTemporaryRedirect), 5, other.URL},
		"another server":  {http.NotFoundHandler(), 5, "status 404"},
		"a store outage":  {answers(503, "application/json", busy), 5, "try again"},
		"the rate limit":  {answers(429, "application/json", busy), 5, "try again"},
		"a proxy's 503":   {answers(503, "text/html", "<h1>reset</h1>"), 1, "may have run"},
		"other JSON":      {answers(200, "application/json", `{"result":{}}`), 1, "may have run"},
		"a cut answer":    {answers(200, "application/json", `{"jsonrpc":"2.0","result":{`), 1, "may have run"},
		"a closed socket": {http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), 1, "may have run"},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				c.handler.ServeHTTP(w, r)
			}))
			t.Cleanup(front.Close)
			o := newSite(t, "GATEHOUSE_TOKEN=token").call(c.code, c.words, "write", "--url", front.URL)
			if o.stdout != "" || requests.Load() != 1 || strings.Contains(o.stderr, "\x1b") {
				t.Errorf("%d requests gave %+v", requests.Load(), o)
			}
		})
	}
}

func TestCallListsEveryPageOfTools(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	manifest := "[module]\nid = \"many\"\nversion = \"1.0.0\"\nname = \"Many\"\n[[group]]\nname = \"many.user\"\n"
	const models = 35 // seven tools each, and 200 to a page
	for i := range models {
		manifest += fmt.Sprintf("[[model]]\nname = \"m%d\"\nread_group = \"many.user\"\nwrite_group = \"many.user\"\n"+
			"[[model.field]]\nname = \"title\"\nclass = \"none\"\n", i)
	}
	s.run("module", "install", s.file("many.toml", manifest))
	agent := s.with("GATEHOUSE_TOKEN=" + s.member("owner", "many.user"))
	s.serve()
	if listed := agent.call(0, "", "--list").stdout; len(captures(`(?m)^(m\d+__\w+) `, listed)) != 7*models {
		t.Errorf("some tools are missing:\n%s", listed)
	}
}
