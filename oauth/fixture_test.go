package oauth

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const (
	publicURL = "https://gatehouse.example"
	callback  = "https://app.example/callback"
	day       = 24 * time.Hour

	// The pair of RFC 7636, appendix B.
	verifier  = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
	challenge = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
)

type fixture struct {
	*testing.T
	*Server
	clock   storetest.Clock
	store   store.Config
	address string

	// app is a registered client that returns to callback.
	app string
}

// each runs test on both stores, with the user "ada".
func each(t *testing.T, test func(*fixture)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		f := &fixture{T: t, store: cfg, address: "192.0.2.1"}
		f.store.Now = f.clock.Now
		f.Server = f.replica(0)
		f.write(func(tx *store.Tx) error {
			return f.cfg.Identity.AddUser(t.Context(), tx, identity.Operator, "ada", []string{"sql.read", "sql.write"}, "")
		})
		f.app = f.registerAs("App", callback).want(http.StatusCreated, "").ClientID
		test(f)
	})
}

// replica is a server with connections of its own to the fixture's store.
func (f *fixture) replica(grace time.Duration) *Server {
	s := storetest.Open(f.T, f.store)
	return New(Config{
		Store: s, Identity: identity.New(s), Log: slog.New(slog.DiscardHandler), RefreshGrace: grace,
		BaseURL:       func(*http.Request) string { return publicURL },
		ClientAddress: func(*http.Request) string { return f.address },
	})
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) write(change func(*store.Tx) error) {
	f.Helper()
	f.must(f.cfg.Store.Write(f.Context(), change))
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (f *fixture) count(rows string) (n int) {
	f.Helper()
	f.must(f.cfg.Store.QueryRow(f.Context(), `SELECT count(*) FROM `+rows).Scan(&n))
	return n
}

// A reply is the answer of any endpoint.
type reply struct {
	t *testing.T
	*httptest.ResponseRecorder

	Error     string   `json:"error"`
	Access    string   `json:"access_token"`
	Refresh   string   `json:"refresh_token"`
	Scope     string   `json:"scope"`
	ExpiresIn int      `json:"expires_in"`
	ClientID  string   `json:"client_id"`
	Name      string   `json:"client_name"`
	Method    string   `json:"token_endpoint_auth_method"`
	Grants    []string `json:"grant_types"`
	Redirects []string `json:"redirect_uris"`
}

func (r reply) want(status int, code string) reply {
	r.t.Helper()
	if r.Code != status || r.Error != code {
		r.t.Fatalf("got %d %s, want %d %s", r.Code, r.Body, status, code)
	}
	return r
}

func (r reply) ok() reply { r.t.Helper(); return r.want(http.StatusOK, "") }
func (r reply) dead()     { r.t.Helper(); r.want(http.StatusBadRequest, "invalid_grant") }

func (f *fixture) send(h http.HandlerFunc, request *http.Request) reply {
	r := reply{t: f.T, ResponseRecorder: httptest.NewRecorder()}
	h(r.ResponseRecorder, request)
	if err := json.Unmarshal(r.Body.Bytes(), &r); err != nil {
		f.Errorf("the answer %q is not JSON: %v", r.Body, err)
	}
	equal(f, "Cache-Control", r.Header().Get("Cache-Control"), "no-store")
	return r
}

func (f *fixture) request(method, target, body string) *http.Request {
	return httptest.NewRequestWithContext(f.Context(), method, target, strings.NewReader(body))
}

func (f *fixture) post(h http.HandlerFunc, body string) reply {
	return f.send(h, f.request(http.MethodPost, "/", body))
}

func (f *fixture) registerAs(name string, redirects ...string) reply {
	body, err := json.Marshal(map[string]any{"client_name": name, "redirect_uris": redirects})
	f.must(err)
	return f.post(f.ServeRegister, string(body))
}

// changed encodes params, after replacing those that changes (a query) names.
// An empty value removes its parameter.
func (f *fixture) changed(params url.Values, changes string) string {
	replacements, err := url.ParseQuery(changes)
	f.must(err)
	for name, values := range replacements {
		if params[name] = values; values[0] == "" {
			delete(params, name)
		}
	}
	return params.Encode()
}

func (f *fixture) authorize(changes string) (*Request, error) {
	return f.Authorize(f.request(http.MethodGet, "/?"+f.changed(url.Values{
		"client_id": {f.app}, "redirect_uri": {callback}, "response_type": {"code"}, "state": {"s"},
		"code_challenge": {challenge}, "code_challenge_method": {"S256"}, "resource": {publicURL + "/mcp"},
	}, changes), ""))
}

func (f *fixture) refused(changes string) *AuthorizeError {
	f.Helper()
	_, err := f.authorize(changes)
	refused, ok := errors.AsType[*AuthorizeError](err)
	if !ok {
		f.Fatalf("%.200s: got %v, want a refusal", changes, err)
	}
	return refused
}

func readOnlyWeek() Consent {
	return Consent{User: "ada", Groups: []string{"sql.read"}, ReadOnly: true, Lifetime: 7 * day}
}

func (f *fixture) allow(changes string) *url.URL {
	f.Helper()
	request, err := f.authorize(changes)
	f.must(err)
	redirect, err := f.Allow(f.Context(), request, readOnlyWeek())
	f.must(err)
	u, err := url.Parse(redirect)
	f.must(err)
	return u
}

func (f *fixture) code(changes string) string {
	f.Helper()
	return f.allow(changes).Query().Get("code")
}

func (f *fixture) codeForm(code, changes string) string {
	return f.changed(url.Values{
		"grant_type": {codeGrant}, "client_id": {f.app}, "code": {code}, "code_verifier": {verifier}, "redirect_uri": {callback},
	}, changes)
}

func (f *fixture) refreshForm(token, changes string) string {
	return f.changed(url.Values{"grant_type": {refreshGrant}, "client_id": {f.app}, "refresh_token": {token}}, changes)
}

func (f *fixture) redeem(code, changes string) reply {
	return f.post(f.ServeToken, f.codeForm(code, changes))
}

func (f *fixture) refresh(token, changes string) reply {
	return f.post(f.ServeToken, f.refreshForm(token, changes))
}

func (f *fixture) connect() reply {
	f.Helper()
	return f.redeem(f.code(""), "").ok()
}

func (f *fixture) works(token string) bool {
	f.Helper()
	_, err := f.cfg.Identity.Authenticate(f.Context(), identity.DigestOf(token))
	if !errors.Is(err, identity.ErrUnauthenticated) {
		f.must(err)
	}
	return err == nil
}

// logged returns the payloads of ada's security events with that action.
func (f *fixture) logged(action string) (payloads []string) {
	events, err := f.cfg.Store.SecurityEvents(f.Context(), "ada", 100)
	f.must(err)
	for _, event := range events {
		if strings.Contains(string(event.Payload), `"action":"`+action+`"`) {
			payloads = append(payloads, string(event.Payload))
		}
	}
	return payloads
}

// race sends one token request 16 times at once, to two replicas, and returns
// the successes.
func (f *fixture) race(form string) (won []reply) {
	servers := []*Server{f.Server, f.replica(f.cfg.RefreshGrace)}
	replies, start := make([]reply, 16), make(chan struct{})
	var wg sync.WaitGroup
	for i := range replies {
		wg.Go(func() {
			<-start
			replies[i] = f.post(servers[i%2].ServeToken, form)
		})
	}
	close(start)
	wg.Wait()
	for _, r := range replies {
		if r.Code == http.StatusOK {
			won = append(won, r)
		} else {
			r.dead()
		}
	}
	return won
}
