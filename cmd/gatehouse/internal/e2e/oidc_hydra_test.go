package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store/storetest"
)

const hydraPerson = "sean.o'brien@example.com"

// A hydra is Ory Hydra, a real OpenID Connect provider. It keeps the sessions,
// decides when to ask a person again, and issues the tokens. The page that asks
// is left to whoever deploys it, and so is ours.
type hydra struct {
	url   string
	admin *server
	db    shop
}

func findHydra(t *testing.T) string {
	t.Helper()
	var log strings.Builder
	build := exec.CommandContext(t.Context(), "go", "-C", "../../../../.ci/hydra", "tool", "-n", "hydra")
	build.Stderr = &log
	path, err := build.Output()
	if err != nil {
		t.Fatalf("build Hydra: %v\n%s", err, &log)
	}
	return strings.TrimSpace(string(path))
}

func socketTransport(path string) http.RoundTripper {
	return &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}}
}

// startHydra has it listen on sockets, behind a proxy whose port is known in advance.
func startHydra(t *testing.T) *hydra {
	t.Helper()
	binary, files, mux := findHydra(t), newSite(t), http.NewServeMux()
	front := httptest.NewServer(mux)
	t.Cleanup(front.Close)
	public, admin := filepath.Join(files.dir, "public"), filepath.Join(files.dir, "admin")
	h := &hydra{url: front.URL, db: shop{t, storetest.Database(t)}, admin: &server{
		site: files, url: "http://localhost", logPath: files.file("log", ""), client: &http.Client{Transport: socketTransport(admin), Timeout: patience},
	}}
	toHydra := &httputil.ReverseProxy{Transport: socketTransport(public), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: r.In.Host})
	}}
	for _, path := range []string{"/.well-known/", "/oauth2/", "/userinfo"} {
		mux.Handle(path, toHydra)
	}
	mux.HandleFunc("/favicon.ico", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/login", h.login)
	mux.HandleFunc("/consent", h.consent)

	log, err := os.Create(h.admin.logPath)
	must(t, err)
	t.Cleanup(func() {
		if must(t, log.Close()); t.Failed() {
			t.Logf("Hydra's log:\n%.5000s", h.admin.log())
		}
	})
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), binary, args...)
		cmd.Stderr, cmd.Env = log, []string{
			"DSN=" + h.db.url, "SECRETS_SYSTEM=a secret for these tests only", "LOG_LEVEL=warn",
			"SERVE_PUBLIC_HOST=unix:" + public, "SERVE_ADMIN_HOST=unix:" + admin,
			"URLS_SELF_ISSUER=" + h.url, "URLS_LOGIN=" + h.url + "/login", "URLS_CONSENT=" + h.url + "/consent",
			// Even after the opt-out, Hydra queues a usage report. The proxy would drop it.
			"SQA_OPT_OUT=true", "HTTPS_PROXY=" + h.url,
		}
		return cmd
	}
	must(t, command("migrate", "sql", "up", "--read-from-env", "--yes").Run())
	serve := command("serve", "all", "--dev")
	must(t, serve.Start())
	t.Cleanup(func() { _ = serve.Wait() }) // the test's context has killed it
	eventually(t, "Hydra listens", func() bool {
		_, err := os.Stat(public)
		return err == nil && h.admin.send("GET /health/ready", "").status == 200
	})
	return h
}

// A hydraStep is Hydra's answer about a login or consent that is under way.
type hydraStep struct {
	Skip       bool     `json:"skip"`
	RedirectTo string   `json:"redirect_to"`
	Scopes     []string `json:"requested_scope"`
}

func (h *hydra) step(method, path string, r *http.Request, body string) (step hydraStep) {
	answer := h.admin.send(method+" /admin/oauth2/auth/requests/"+path+"?"+r.URL.RawQuery, body)
	if err := errors.Join(answer.err, json.Unmarshal([]byte(answer.body), &step)); err != nil || answer.status != 200 {
		h.admin.t.Errorf("Hydra answers %s with %d: %s (%v)", path, answer.status, answer.body, err)
	}
	return step
}

func (h *hydra) login(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && !h.step("GET", "login", r, "").Skip {
		_, _ = io.WriteString(w, `<!doctype html><title>Team ID</title><form method="post"><button>That is me</button></form>`)
		return
	}
	http.Redirect(w, r, h.step("PUT", "login/accept", r, encode(object{"subject": "1", "remember": true})).RedirectTo, http.StatusSeeOther)
}

func (h *hydra) consent(w http.ResponseWriter, r *http.Request) {
	http.Redirect(w, r, h.step("PUT", "consent/accept", r, encode(object{
		"grant_scope": h.step("GET", "consent", r, "").Scopes,
		"session":     object{"id_token": object{"email": hydraPerson, "email_verified": true, "groups": []string{"analysts"}}},
	})).RedirectTo, http.StatusSeeOther)
}

func TestSignInWithHydra(t *testing.T) {
	t.Parallel()
	h := startHydra(t)
	s := newSite(t, teamSettings(h.url)...)
	s.addShop()
	srv, b := s.serve(), newBrowser(t)
	h.admin.send("POST /admin/clients", encode(object{
		"client_id": "gatehouse", "client_secret": "team-secret", "scope": "openid email profile",
		"redirect_uris": []string{srv.byName() + "/signin/oidc/callback"},
	})).is(201)
	const toHydra = "Continue with Team ID"

	b.open(srv.byName()+"/security").shot("signin-no-administrator").
		press(toHydra).press("That is me").isAt("/security").sees(hydraPerson, "sql.read").press("Sign out")

	// An hour later, Hydra's session still opens the console, but makes no token.
	_, err := h.db.connect().Exec(t.Context(), `UPDATE hydra_oauth2_authentication_session SET authenticated_at = authenticated_at - interval '1 hour'`)
	must(t, err)
	b.open(srv.byName() + "/security").press(toHydra).isAt("/security").
		press("New token").isAt("/signin").press(toHydra).isAt("/login").press("That is me").isAt("/security/tokens").press("Sign out")

	// Having just been asked, the person goes straight on to consent.
	a := srv.register("An app")
	if a.answer(b.open(srv.byName()+a.authorizePath()).press(toHydra).isAt("/oauth/authorize").press("Allow").address()).Get("code") == "" {
		t.Error("the app got no code")
	}
	b.open(srv.byName() + "/signin/oidc/unconfirmed").shot("signin-team-unconfirmed")
	s.person("root", "platform.admin")
	b.open(srv.byName() + "/signin?next=/manage").signIn("root").press(hydraPerson).press("Reset sign-in").shot("manage-reset-team").
		press("Reset sign-in").sees(hydraPerson + " can sign in through your identity provider")
}
