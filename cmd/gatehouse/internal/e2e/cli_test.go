package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestServeNeedsNoSetUp(t *testing.T) {
	t.Parallel()
	s := newSite(t, "GATEHOUSE_INDEXER_TOKEN=")
	srv := s.serve()
	srv.send("GET /health", "").is(200).json().want("", object{"ok": true})
	srv.send("GET /ready", "").is(200)
	wantWords(t, srv.log(), "user add")
	for _, name := range []string{"gatehouse.db", "gatehouse.db.key"} {
		info, err := os.Stat(filepath.Join(s.dir, name))
		must(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
	wantNoWords(t, strings.Join(srv.session(s.member("reader", "sql.read")).tools(), " "), "query")
}

func TestVersionIsTheBuilds(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	built := s.serve().send("GET /mcp/server-card", "").is(200).json().has("version").text("version")
	wantWords(t, s.run("version"), built)
}

func TestUserAndTokenCommands(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		parse(t, s.run("user", "list", "--json")).want("", []any{})
		parse(t, s.run("token", "list", "--json")).want("", []any{})
		s.run("user", "add", "writer", "--groups", "sql.write,sql.approver")
		wantWords(t, s.run("user", "list"), "writer", "sql.approver")
		wantList(t, parse(t, s.run("user", "list", "--json")).find("name", "writer").at("groups").each(""), "sql.approver sql.write")

		token := s.token("writer", "sql.read", "--label", "laptop", "--expires", "30d")
		if len(token) < 32 || strings.ContainsAny(token, " \n") {
			t.Errorf("stdout is not only a token: %q", token)
		}
		listed := parse(t, s.run("token", "list", "--json"))
		listed.has("0.id").want("0.user", "writer").want("0.label", "laptop").want("0.scopes", []string{"sql.read"})
		wantWords(t, s.run("token", "list"), listed.text("0.id"), "laptop")
		wantNoWords(t, listed.String()+s.run("token", "list")+s.run("audit", "export"), token)

		s.wantExit(1, "writer", "user", "add", "writer", "--groups", "sql.read")
		s.wantExit(1, "absent", "user", "disable", "absent")
		s.wantExit(1, "absent", "token", "create", "absent", "--scopes", "sql.read")
		s.wantExit(1, "token list", "token", "revoke", "absent")
	})
}

func TestWrongUsageExits2(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, line := range []string{
		"absent", "serve --absent", "serve extra", "user absent", "user add", "user disable a b", "token revoke",
		"token create writer", "token create writer --scopes sql.read --expires soon", "audit absent", "connect", "connect absent",
	} {
		s.wantExit(2, "", strings.Fields(line)...)
	}
	wantWords(t, s.run("--help"), "serve", "mcp", "user", "token", "connect", "audit")
}

func TestBadSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.run("user", "add", "reader", "--groups", "sql.read")
	database := storetest.Database(t)
	serve := []string{"serve", "--addr", "127.0.0.1:0"}
	for setting, words := range map[string]string{
		"GATEHOUSE_SECRET_KEY=" + strings.Repeat("0", 64): "GATEHOUSE_SECRET_KEY",
		"GATEHOUSE_DB=" + database:                        "GATEHOUSE_SECRET_KEY",
		"GATEHOUSE_DB=gatehouse.db":                       "sqlite://",
		"GATEHOUSE_RATE_PER_MINUTE=many":                  "GATEHOUSE_RATE_PER_MINUTE",
		"GATEHOUSE_PUBLIC_URL=gate.example":               "GATEHOUSE_PUBLIC_URL",
		"GATEHOUSE_POLICY_FILE=absent.yaml":               "absent.yaml",
	} {
		s.with(setting).wantExit(1, words, serve...)
	}
	typo := s.file("typo.yaml", "table_access:\n  default: read\n  tabels: {cards: deny}\n")
	s.wantExit(1, "tabels", append(serve, "--sql-url", database, "--policy", typo)...)
}

func TestOtherNamesOfSettings(t *testing.T) {
	t.Parallel()
	s := newSite(t, "GATEHOUSE_INDEXER_TOKEN=")
	db := newShop(t, storetest.Database(t))
	address := "sqlite://" + filepath.Join(s.dir, "other.db")
	s.run("user", "add", "reader", "--groups", "sql.read", "--db", address)
	token := s.token("reader", "sql.read", "--db", address)

	srv := s.with("OBOP_DATABASE_URL="+address, "DATABASE_URL="+db.url, "MIDPLANE_POLICY_FILE="+s.file("p.yaml", shopPolicy),
		"INDEXER_TOKEN="+indexerToken, "OBOP_MCP_RATE_PER_MINUTE=3",
		"OBOP_PUBLIC_URL=https://gate.example", "OBOP_ALLOWED_ORIGINS=https://a.example").serve()
	a := srv.session(token)
	denial := a.with("Origin: https://a.example").denied("table_access", "TABLE cards")
	srv.auditLog().find("id", denial.text("auditId"))
	a.with("Origin: https://gate.example").post(ping).is(429)
}

func TestConnectPrintsOnlyTheConfiguration(t *testing.T) {
	t.Parallel()
	s := newSite(t, "GATEHOUSE_TOKEN=the-token")
	parse(t, s.with("GATEHOUSE_PUBLIC_URL=https://gate.example").run("connect", "cursor")).
		want("mcpServers.gatehouse.url", "https://gate.example/mcp")

	local := parse(t, s.run("connect", "cursor", "--stdio")).at("mcpServers.gatehouse")
	if !filepath.IsAbs(local.text("command")) || !strings.HasPrefix(local.text("env.GATEHOUSE_DB"), "sqlite:///") {
		t.Errorf("a path is relative: %s", local)
	}
	withSecrets := s.with("GATEHOUSE_DB=postgres://user:the-password@db.example/store", "GATEHOUSE_SECRET_KEY="+strings.Repeat("7", 64),
		"GATEHOUSE_SQL_URL=postgres://user@db.example/shop?password=the-password&sslpassword=the-password")
	wantNoWords(t, withSecrets.run("connect", "codex", "--stdio"), "the-token", "the-password", "7777")
	for _, url := range []string{"jdbc:postgresql://user:the-password@db.example/shop", "jdbc:postgresql://db.example/shop?password=the-password"} {
		wantNoWords(t, s.run("connect", "codex", "--stdio", "--sql-url", url), "the-password")
	}
}
