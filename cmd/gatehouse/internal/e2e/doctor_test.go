package e2e

import (
	"context"
	"crypto/rand"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestDoctorChecksTheRole(t *testing.T) {
	t.Parallel()
	s := newSite(t, "GATEHOUSE_SECRET_KEY="+strings.Repeat("5a", 32))
	db := s.addShop()
	s = s.with("GATEHOUSE_DB=" + db.url)
	s.member("ada", "sql.read")
	wantWords(t, s.run("doctor"), "is a superuser")

	role, conn := "doctor_"+strings.ToLower(rand.Text()), db.connect()
	grant := func(statements string) {
		_, err := conn.Exec(context.WithoutCancel(t.Context()), strings.ReplaceAll(statements, "ROLE_", role))
		must(t, err)
	}
	grant(`CREATE ROLE ROLE_ LOGIN PASSWORD 'secret-word'; GRANT SELECT ON products TO ROLE_; GRANT ALL ON orders TO ROLE_`)
	defer grant(`DROP OWNED BY ROLE_; DROP ROLE ROLE_`)
	address, err := url.Parse(db.url)
	must(t, err)
	address.User = url.UserPassword(role, "secret-word")
	s = s.with("GATEHOUSE_SQL_URL=" + address.String())
	wantWords(t, s.run("doctor"), "no more rights on tables than the policy needs")

	grant(`ALTER ROLE ROLE_ BYPASSRLS CREATEDB; GRANT SELECT (number) ON cards TO ROLE_; GRANT DELETE ON products TO ROLE_;
		REVOKE SELECT ON orders FROM ROLE_; GRANT USAGE ON SCHEMA gatehouse TO ROLE_; GRANT SELECT ON gatehouse.users TO ROLE_`)
	wantWords(t, s.run("doctor"), "BYPASSRLS", "CREATEDB", "denies: public.cards", "change: public.products", "allows: public.orders", "own data: gatehouse.users")

	address.Path += "_absent"
	out := s.with("GATEHOUSE_SQL_URL="+address.String()).try("", "doctor", "--json")
	parse(t, out.stdout).want("ok", false).at("findings").find("status", "failure").want("check", "database").has("remedy")
	wantNoWords(t, out.stdout+out.stderr, "secret-word")
}

func TestDoctorFindsFaultsAndChangesNothing(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		s.member("ada", "sql.read")
		s.addShopAt(storetest.Database(t))
		wantFailure := func(s *site, check, words string) {
			t.Helper()
			out := s.try("", "doctor", "--json")
			wantWords(t, parse(t, out.stdout).want("ok", false).at("findings").find("status", "failure").want("check", check).text("message"), words)
			if out.code != 1 {
				t.Errorf("exit %d, want 1", out.code)
			}
		}
		log := s.run("audit", "export")
		wantWords(t, s.with("GATEHOUSE_PUBLIC_ULR=x").run("doctor"), "GATEHOUSE_PUBLIC_ULR is no setting")
		wantFailure(s.with("GATEHOUSE_AUDIT_RETENTION=6m"), "settings", "GATEHOUSE_AUDIT_RETENTION")
		wantFailure(s.with("GATEHOUSE_SECRET_KEY="+strings.Repeat("00", 32)), "store", "not the key")
		wantFailure(s.with("GATEHOUSE_POLICY_FILE="+s.file("bad.yaml", "table_acess: {}")), "policy", "table_acess")
		if s.run("audit", "export") != log {
			t.Error("the audit log changed")
		}

		srv := s.serve()
		wantWords(t, s.with("GATEHOUSE_PUBLIC_URL="+srv.url).run("doctor"), "discovery leads to "+srv.url+"/mcp")
		_, port, err := net.SplitHostPort(strings.TrimPrefix(srv.url, "http://"))
		must(t, err)
		misnamed := s.with("GATEHOUSE_PUBLIC_URL=http://localhost:" + port).serve()
		wantFailure(s.with("GATEHOUSE_PUBLIC_URL="+misnamed.url), "public URL", "clients will refuse it")

		s.tamper(`UPDATE audit SET user_name = 'other' WHERE seq = 1`)
		wantFailure(s, "audit chain", "was edited")
	})
}

func TestEachWrongSettingStopsTheStart(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for name, value := range map[string]string{
		"DB": "mysql://x", "SECRET_KEY": "abc", "NEW_SECRET_KEY": "abc", "AUDIT_RETENTION": "0d", "PUBLIC_URL": "x", "ALLOWED_ORIGINS": "*",
		"TRUSTED_PROXIES": "x", "RATE_PER_MINUTE": "0", "REDIRECT_SCHEMES": "file", "REFRESH_GRACE": "1h", "FOUR_EYES": "x",
		"UPSTREAM_COMMANDS": "x", "WEBHOOK_URL": "x", "OIDC_ISSUER": "x", "OIDC_GROUP_MAP": "x", "SQL_URL": "mysql://x", "POLICY_FILE": "absent.yaml",
	} {
		s.with("GATEHOUSE_"+name+"="+value).wantExit(1, "GATEHOUSE_"+name, "serve", "--addr", "127.0.0.1:0")
	}
	out := s.with("GATEHOUSE_FOUR_EYE=true", "GATEHOUSE_SERVICE_PORT=80", "GATEHOUSE_PORT=tcp://127.0.0.1:80").try("", "user", "list")
	wantWords(t, out.stderr, "GATEHOUSE_FOUR_EYE")
	wantNoWords(t, out.stderr, "PORT", "INDEXER")
}

func TestDoctorAsksUpstreamServers(t *testing.T) {
	t.Parallel()
	tr, file, s := addTracker(newSite(t))
	s.run("module", "install", file)
	wantWords(t, s.run("doctor"), "upstream tracker: it answers")
	tr.offer("comment", "A second wording.")
	wantWords(t, s.run("doctor"), "a tool has changed", "module upgrade")
	tr.http.Close()
	s.wantExit(1, "a check failed", "doctor")
}

func TestDoctorNamesAProviderThatIsLeftOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, "GATEHOUSE_DB=sqlite://"+filepath.Join(t.TempDir(), "gatehouse.db"))
	s.addShop()
	token := s.member("ada", "sql.read,crm.user")
	s.serve().stop() // which installs the default modules
	parse(t, s.run("doctor", "--json")).at("findings").find("check", "provider business").want("status", "ok")
	s.tamper(`UPDATE modules SET manifest = 'not TOML' WHERE id = 'crm'`)

	out := s.try("", "doctor", "--json")
	wantWords(t, parse(t, out.stdout).want("ok", false).at("findings").find("check", "provider business").text("message"), "crm.toml")
	srv := s.serve()
	a := srv.session(token)
	a.query("TABLE orders")
	wantNoWords(t, encode(a.tools()), "lead__list")
	wantWords(t, srv.log(), "a provider is left out", "crm.toml")
}
