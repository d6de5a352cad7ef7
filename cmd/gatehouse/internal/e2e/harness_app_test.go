package e2e

import (
	"context"
	"crypto/rand"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/oauth2"
)

const formType = "Content-Type: application/x-www-form-urlencoded"

// person adds a user who has the password of these tests.
func (s *site) person(name, groups string) {
	s.t.Helper()
	s.feed(password, "user", "add", name, "--groups", groups, "--password-stdin")
}

// byName is the server at localhost, as a passkey can't belong to an IP address.
func (s *server) byName() string { return strings.Replace(s.url, "127.0.0.1", "localhost", 1) }

// An app is an OAuth client with one authorization under way.
type app struct {
	server                        *server
	id, redirect, state, verifier string
}

// newCallback serves an app's redirect address, on loopback.
func newCallback(t *testing.T) string {
	callback := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<!doctype html><title>An app</title>Back in the app")
	}))
	t.Cleanup(callback.Close)
	return callback.URL + "/callback"
}

func (s *server) register(name string) app {
	s.t.Helper()
	redirect := newCallback(s.t)
	return s.app(s.send("POST /oauth/register", encode(registration(name, redirect))).is(201).json().text("client_id"), redirect)
}

func registration(name, redirect string) object {
	return object{"client_name": name, "redirect_uris": []string{redirect}, "grant_types": []string{"authorization_code", "refresh_token"}}
}

func (s *server) app(id, redirect string) app {
	return app{s, id, redirect, rand.Text(), oauth2.GenerateVerifier()}
}

// authorizePath is where the app sends its user.
func (a app) authorizePath() string {
	return "/oauth/authorize?" + url.Values{
		"response_type": {"code"}, "client_id": {a.id}, "redirect_uri": {a.redirect}, "state": {a.state},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(a.verifier)}, "code_challenge_method": {"S256"},
	}.Encode()
}

// answer checks the address that the user came back to, and gives its query.
func (a app) answer(back *url.URL) url.Values {
	a.server.t.Helper()
	query := back.Query()
	if !strings.HasPrefix(back.String(), a.redirect+"?") || query.Get("state") != a.state || query.Get("iss") == "" {
		a.server.t.Fatalf("came back to %s, want %s with the state %s and an issuer", back, a.redirect, a.state)
	}
	return query
}

func (a app) exchangeForm(back *url.URL) string {
	a.server.t.Helper()
	return url.Values{
		"grant_type": {"authorization_code"}, "client_id": {a.id}, "redirect_uri": {a.redirect},
		"code": {a.answer(back).Get("code")}, "code_verifier": {a.verifier},
	}.Encode()
}

func (a app) exchange(back *url.URL) doc {
	a.server.t.Helper()
	return a.server.send("POST /oauth/token", a.exchangeForm(back), formType).is(200).json().has("access_token", "refresh_token")
}

func (a app) refreshForm(tokens doc) string {
	return url.Values{"grant_type": {"refresh_token"}, "client_id": {a.id}, "refresh_token": {tokens.text("refresh_token")}}.Encode()
}

func (a app) refresh(tokens doc) reply {
	return a.server.send("POST /oauth/token", a.refreshForm(tokens), formType)
}

// consent signs a user in without JavaScript, and gives the consent page.
func (a app) consent(user string) page {
	a.server.t.Helper()
	return a.server.visitor().open(a.authorizePath()).signIn(user).isAt("/oauth/authorize")
}

const publicURL = "https://gatehouse.example.com"

// behindProxy starts a TLS reverse proxy that passes the public Host on. The
// transport takes every request to that proxy, on loopback.
func (s *server) behindProxy() http.RoundTripper {
	target, err := url.Parse(s.url)
	must(s.t, err)
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{Transport: s.client.Transport, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.SetXForwarded()
		r.Out.Host = r.In.Host
	}})
	s.t.Cleanup(proxy.Close)
	transport := proxy.Client().Transport.(*http.Transport)
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, proxy.Listener.Addr().String())
	}
	return transport
}
