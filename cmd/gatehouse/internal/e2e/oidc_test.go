package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"html"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"
)

// A provider is an OpenID Connect provider on loopback, with one person at a time.
type provider struct {
	url    string
	person atomic.Pointer[object]
	down   atomic.Bool
}

func newProvider(t *testing.T) *provider {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	discovery := &oidctest.Server{
		PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.ES256}}, Algorithms: []string{oidc.ES256},
	}
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	discovery.SetIssuer(server.URL)
	p, requests := &provider{url: server.URL}, new(sync.Map)

	mux.HandleFunc("/favicon.ico", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if p.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		discovery.ServeHTTP(w, r)
	})
	mux.HandleFunc("/auth", func(w http.ResponseWriter, r *http.Request) {
		asked, code := r.URL.Query(), rand.Text()
		requests.Store(code, asked)
		back := asked.Get("redirect_uri") + "?" + url.Values{"code": {code}, "state": {asked.Get("state")}}.Encode()
		_, _ = io.WriteString(w, `<!doctype html><title>Team ID</title><a href="`+html.EscapeString(back)+`">That is me</a>`)
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		stored, _ := requests.LoadAndDelete(r.FormValue("code"))
		asked, _ := stored.(url.Values)
		if _, secret, _ := r.BasicAuth(); secret != "team-secret" || r.FormValue("redirect_uri") != asked.Get("redirect_uri") ||
			oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != asked.Get("code_challenge") {
			w.WriteHeader(http.StatusBadRequest)
			_, _ = io.WriteString(w, `{"error":"invalid_grant"}`)
			return
		}
		claims := object{"iss": p.url, "aud": "gatehouse", "exp": time.Now().Add(time.Hour).Unix(), "nonce": asked.Get("nonce")}
		maps.Copy(claims, *p.person.Load())
		_, _ = io.WriteString(w, encode(object{
			"access_token": "unused", "token_type": "Bearer", "id_token": oidctest.SignIDToken(key, "k", oidc.ES256, encode(claims)),
		}))
	})
	return p
}

func (p *provider) knows(subject, email string, teams ...string) {
	p.person.Store(&object{
		"sub": subject, "email": email, "email_verified": true, "groups": append([]string{}, teams...), "auth_time": time.Now().Unix(),
	})
}

// teamSettings are those of a gateway that uses the provider at issuer.
func teamSettings(issuer string) []string {
	return []string{
		"GATEHOUSE_OIDC_ISSUER=" + issuer, "GATEHOUSE_OIDC_CLIENT_ID=gatehouse", "GATEHOUSE_OIDC_CLIENT_SECRET=team-secret",
		"GATEHOUSE_OIDC_NAME=Team ID", "GATEHOUSE_OIDC_GROUP_MAP=analysts=sql.read;engineers=sql.read,sql.write",
	}
}

func TestTeamSignIn(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	p.down.Store(true)
	s := newSite(t, teamSettings(p.url)...)
	s.addShop()
	s.person("local@example.com", "platform.admin")
	srv := s.serve()
	wantWords(t, srv.visitor().open("/signin/oidc").is(502).text(), "Team ID could not be reached")
	p.down.Store(false)

	// At localhost, the gateway is another site than the provider, as in real use.
	b := newBrowser(t)
	signIn := func(path string) *browser {
		t.Helper()
		return b.open(srv.byName() + path).isAt("/signin").press("Continue with Team ID").press("That is me")
	}
	b.open(srv.byName() + "/signin").shot("signin-team")
	p.knows("1", "ada@example.com", "engineers", "platform.admin")
	a := srv.register("An app")
	signIn(a.authorizePath()).isAt("/oauth/authorize").sees("ada@example.com", "sql.write")
	wantNoWords(t, b.text(), "platform.admin")
	if a.answer(b.press("Allow").address()).Get("code") == "" {
		t.Error("the app got no code")
	}
	b.open(srv.byName() + "/security").shot("security-team").press("Sign out")

	groups := func() doc { return parse(t, s.run("user", "list", "--json")).find("name", "ada@example.com") }
	p.knows("1", "renamed@example.com", "analysts")
	signIn("/security").isAt("/security").press("Sign out")
	groups().want("groups", []string{"sql.read"})
	p.knows("1", "ada@example.com")
	signIn("/security").isAt("/security").press("Sign out")
	groups().want("groups", []string{})

	p.knows("2", "local@example.com", "engineers")
	signIn("/security").sees("belongs to another account").shot("signin-team-refused")
	s.run("user", "disable", "ada@example.com")
	p.knows("1", "ada@example.com", "engineers")
	signIn("/security").sees("can't sign in here")

	// An answer is of no use to a browser that did not ask for it.
	p.knows("3", "bob@example.com", "analysts")
	b.open(srv.byName() + "/signin").press("Continue with Team ID")
	back := script[string](b, `() => document.links[0].href`)
	wantWords(t, newVisitor(t, srv.byName(), srv.client.Transport).open(back).is(400).text(), "another browser")
	b.press("That is me").isAt("/").sees("bob@example.com")
	wantNoWords(t, srv.log()+srv.auditLog().String(), "team-secret")
}
