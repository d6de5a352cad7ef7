package oidc

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const callback = "http://localhost/signin/oidc/callback"

// A fixture is a client, and a provider on loopback.
type fixture struct {
	t      *testing.T
	client *Client
	now    time.Time

	signer      *ecdsa.PrivateKey
	token, info claims
	asked       url.Values
	down        bool
	padding     string
	listed      []string

	// recent has begin ask for a recent check.
	recent bool

	state string
	query url.Values
}

func newKey(t *testing.T) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func newFixture(t *testing.T, config Config) *fixture {
	f := &fixture{t: t, now: time.Now(), signer: newKey(t), info: claims{"sub": "1"}}
	mux := http.NewServeMux()
	provider := httptest.NewServer(mux)
	t.Cleanup(provider.Close)
	answer := func(w http.ResponseWriter, status int, body claims) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body)
	}
	mux.Handle("/keys", &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: f.signer.Public(), KeyID: "k", Algorithm: gooidc.ES256}}})
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		if f.down {
			answer(w, 503, nil)
			return
		}
		answer(w, 200, claims{
			"issuer": provider.URL, "authorization_endpoint": provider.URL + "/auth", "token_endpoint": provider.URL + "/token",
			"jwks_uri": provider.URL + "/keys", "userinfo_endpoint": provider.URL + "/info",
			"id_token_signing_alg_values_supported": []string{gooidc.ES256}, "padding": f.padding, "claims_supported": f.listed,
		})
	})
	mux.HandleFunc("/info", func(w http.ResponseWriter, _ *http.Request) { answer(w, 200, f.info) })
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		_, secret, _ := r.BasicAuth()
		if secret != "secret" || r.FormValue("code") != "code" || oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != f.asked.Get("code_challenge") {
			answer(w, 400, claims{"error": "invalid_grant"})
			return
		}
		token := claims{
			"iss": provider.URL, "aud": "gatehouse", "sub": "1", "email": "ada@example.com",
			"exp": f.now.Add(time.Minute).Unix(), "nonce": f.asked.Get("nonce"),
		}
		maps.Copy(token, f.token)
		text, _ := json.Marshal(token)
		answer(w, 200, claims{"access_token": "a", "token_type": "Bearer", "id_token": oidctest.SignIDToken(f.signer, "k", gooidc.ES256, string(text))})
	})
	config.Issuer, config.ClientID, config.ClientSecret = provider.URL, "gatehouse", "secret"
	f.client = New(config, storetest.Open(t, store.Config{
		URL: "sqlite://" + filepath.Join(t.TempDir(), "store.db"), Now: func() time.Time { return f.now },
	}))
	return f
}

func (f *fixture) begin() {
	f.t.Helper()
	authURL, state, err := f.client.Begin(f.t.Context(), callback)
	if f.recent {
		authURL, state, err = f.client.BeginRecent(f.t.Context(), callback, time.Minute)
	}
	if err != nil {
		f.t.Fatal(err)
	}
	u, err := url.Parse(authURL)
	if err != nil {
		f.t.Fatal(err)
	}
	f.asked, f.state = u.Query(), state
	f.query = url.Values{"code": {"code"}, "state": {f.asked.Get("state")}}
}

func (f *fixture) finish() (identity.External, error) {
	return f.client.Finish(f.t.Context(), callback, f.state, f.query)
}

// distributed points elsewhere for a claim. Nothing may follow the pointer.
func distributed(claim string) claims {
	return claims{"_claim_names": claims{claim: "src1"}, "_claim_sources": claims{"src1": claims{"endpoint": "unused"}}}
}

func TestClaimsBecomeAPerson(t *testing.T) {
	teams := map[string][]string{"eng": {"sql.write", "sql.read"}, "ops": {"sql.read"}}
	for name, c := range map[string]struct {
		config      Config
		token, info claims
		name        string
		groups      []string
	}{
		"no map":          {token: claims{"groups": []string{"platform.admin"}}},
		"mapped values":   {config: Config{GroupMap: teams}, token: claims{"groups": []any{"ops", "eng", "platform.admin", 7}}, groups: []string{"sql.read", "sql.write"}},
		"one value":       {config: Config{GroupMap: teams}, token: claims{"groups": "ops"}, groups: []string{"sql.read"}},
		"no mapped value": {config: Config{GroupMap: teams}, token: claims{"groups": []string{"sales"}}, groups: []string{}},
		"no claim":        {config: Config{GroupMap: teams}, groups: []string{}},
		"a path":          {config: Config{GroupMap: teams, GroupsClaim: "realm.roles"}, token: claims{"realm": claims{"roles": "ops"}}, groups: []string{"sql.read"}},
		"a dotted name":   {config: Config{GroupMap: teams, GroupsClaim: "a.b/roles"}, token: claims{"a.b/roles": "ops"}, groups: []string{"sql.read"}},
		"user info":       {config: Config{GroupMap: teams}, token: claims{"email": nil}, info: claims{"email": "ada@example.com", "groups": "ops"}, groups: []string{"sql.read"}},
		"unused overage":  {token: distributed("groups")},
		"roles, overage":  {config: Config{GroupMap: teams, GroupsClaim: "roles"}, token: distributed("groups"), groups: []string{}},
		"another overage": {config: Config{GroupMap: teams}, token: distributed("address"), groups: []string{}},
		"served overage":  {config: Config{GroupMap: teams}, token: claims{"hasgroups": true}, info: claims{"groups": "ops"}, groups: []string{"sql.read"}},
		"another name":    {config: Config{UserClaim: "login"}, token: claims{"login": "ada", "email_verified": false}, name: "ada"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.config)
			f.token = c.token
			maps.Copy(f.info, c.info)
			f.begin()
			want := identity.External{Issuer: f.client.config.Issuer, Subject: "1", Name: cmp.Or(c.name, "ada@example.com"), Groups: c.groups, AuthenticatedAt: time.Unix(0, 0)}
			if got, err := f.finish(); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %#v, %v; want %#v", got, err, want)
			}
		})
	}
}

func TestOnlyTheTokenSaysWhenThePersonWasChecked(t *testing.T) {
	now, never := time.Unix(time.Now().Unix(), 0), time.Unix(0, 0)
	yesterday := now.Add(-24 * time.Hour)
	for name, c := range map[string]struct {
		trust       *bool
		listed      []string
		plain       bool
		token, info claims
		want        time.Time
	}{
		"just now":                          {token: claims{"auth_time": now.Unix()}, want: now},
		"a silent sign-on":                  {token: claims{"auth_time": yesterday.Unix()}, want: yesterday},
		"a fraction":                        {token: claims{"auth_time": float64(now.Unix()) + 0.5}, want: now},
		"a clock ahead":                     {token: claims{"auth_time": now.Unix() + 60}, want: now.Add(time.Minute)},
		"no time":                           {want: never},
		"milliseconds":                      {token: claims{"auth_time": yesterday.UnixMilli()}, want: never},
		"negative":                          {token: claims{"auth_time": -1e30}, want: never},
		"a text":                            {token: claims{"auth_time": "today"}, want: never},
		"in user info":                      {token: claims{"email": nil}, info: claims{"email": "ada@example.com", "auth_time": now.Unix()}, want: never},
		"a provider without the claim":      {listed: []string{"sub"}, want: now},
		"the same, but not asked":           {listed: []string{"sub"}, plain: true, want: never},
		"the same, but distrusted":          {listed: []string{"sub"}, trust: new(false), want: never},
		"a claim that it does not list":     {listed: []string{"sub"}, token: claims{"auth_time": yesterday.Unix()}, want: yesterday},
		"a listed claim that it leaves out": {listed: []string{"sub", "auth_time"}, want: never},
		"trusted, no time":                  {trust: new(true), want: now},
		"trusted, old":                      {trust: new(true), token: claims{"auth_time": yesterday.Unix()}, want: now},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Config{TrustSilentSignOn: c.trust})
			f.now, f.token, f.listed, f.recent = now, c.token, c.listed, !c.plain
			maps.Copy(f.info, c.info)
			f.begin()
			if got, err := f.finish(); err != nil || !got.AuthenticatedAt.Equal(c.want) {
				t.Errorf("got %v, %v; want %v", got.AuthenticatedAt, err, c.want)
			}
		})
	}
}

func TestWithheldGroupsAreNotTakenForNone(t *testing.T) {
	for name, c := range map[string]struct {
		claim       string
		token, info claims
	}{
		"_claim_names": {token: distributed("groups")},
		"hasgroups":    {token: claims{"hasgroups": true}},
		"as a string":  {token: claims{"hasgroups": "true"}},
		"in user info": {info: distributed("groups")},
		"a path":       {claim: "realm.roles", token: distributed("realm")},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Config{GroupsClaim: c.claim, GroupMap: map[string][]string{"ops": {"sql.read"}}})
			f.token = c.token
			maps.Copy(f.info, c.info)
			f.begin()
			_, err := f.finish()
			if refused, ok := errors.AsType[*identity.RefusedError](err); !ok || !strings.Contains(refused.Reason, "left out your groups") {
				t.Errorf("got %T: %v", err, err)
			}
		})
	}
}

func TestWrongAnswersSignNobodyIn(t *testing.T) {
	for name, c := range map[string]struct {
		spoil    func(*fixture)
		readable bool
		words    string
	}{
		"no cookie":         {func(f *fixture) { f.state = "" }, true, "start again"},
		"cut cookie":        {func(f *fixture) { f.state = f.state[4:] }, true, "start again"},
		"another state":     {func(f *fixture) { f.query.Set("state", "other") }, true, "another browser"},
		"late":              {func(f *fixture) { f.now = f.now.Add(attemptLifetime) }, true, "expired"},
		"another iss":       {func(f *fixture) { f.query.Set("iss", "other") }, true, "did not come from"},
		"denied":            {func(f *fixture) { f.query.Set("error", "access_denied") }, true, "access_denied"},
		"no code":           {func(f *fixture) { f.query.Del("code") }, true, "no code"},
		"dead code":         {func(f *fixture) { f.query.Set("code", "old") }, true, "used already"},
		"another nonce":     {func(f *fixture) { f.token = claims{"nonce": "other"} }, true, "another sign-in"},
		"unverified":        {func(f *fixture) { f.token = claims{"email_verified": false} }, true, "not verified"},
		"unverified string": {func(f *fixture) { f.token = claims{"email_verified": "false"} }, true, "not verified"},
		"no name":           {func(f *fixture) { f.token = claims{"email": nil} }, true, "did not send your email"},
		"another audience":  {func(f *fixture) { f.token = claims{"aud": "other"} }, false, "audience"},
		"another party":     {func(f *fixture) { f.token = claims{"azp": "other"} }, false, "another application"},
		"another issuer":    {func(f *fixture) { f.token = claims{"iss": "other"} }, false, "different provider"},
		"no subject":        {func(f *fixture) { f.token = claims{"sub": ""} }, false, "nobody"},
		"expired token":     {func(f *fixture) { f.token = claims{"exp": 1} }, false, "expired"},
		"another key":       {func(f *fixture) { f.signer = newKey(f.t) }, false, "signature"},
		"another's info":    {func(f *fixture) { f.token, f.info = claims{"email": nil}, claims{"sub": "2"} }, false, "another person"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Config{})
			f.begin()
			c.spoil(f)
			_, err := f.finish()
			if _, readable := errors.AsType[*identity.RefusedError](err); err == nil || readable != c.readable || !strings.Contains(err.Error(), c.words) {
				t.Errorf("got %T: %v; want %q", err, err, c.words)
			}
		})
	}
}

func TestDiscoveryIsRetriedAndBounded(t *testing.T) {
	f := newFixture(t, Config{})
	f.down = true
	if _, _, err := f.client.Begin(t.Context(), callback); err == nil {
		t.Error("began with the provider down")
	}
	f.down, f.padding = false, strings.Repeat("x", maxAnswer)
	if _, _, err := f.client.Begin(t.Context(), callback); err == nil {
		t.Error("read an answer past the limit")
	}
	f.padding = ""
	f.begin()
	if f.asked.Get("scope") != "openid email profile" || f.asked.Get("redirect_uri") != callback || f.client.Name() != "127.0.0.1" {
		t.Errorf("asked %s for %v", f.client.Name(), f.asked)
	}
}

func TestEndpointsAreAsSafeAsTheIssuer(t *testing.T) {
	const safe = "https://id.example.com/x"
	for tokenURL, ok := range map[string]bool{safe: true, "http://id.example.com/x": false, "": false} {
		if err := checkEndpoints(gooidc.ProviderConfig{IssuerURL: safe, AuthURL: safe, JWKSURL: safe, TokenURL: tokenURL}); (err == nil) != ok {
			t.Errorf("%q: %v", tokenURL, err)
		}
	}
}
