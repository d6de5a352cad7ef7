package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// hostReplacer makes a proxy pass on another Host than the public one, as nginx
// does by default.
type hostReplacer struct {
	host string
	next http.RoundTripper
}

func (h hostReplacer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Host = h.host
	return h.next.RoundTrip(r)
}

func TestHTTPSBehindAProxy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		setting      string
		replacesHost bool
	}{
		"public URL":             {setting: "GATEHOUSE_PUBLIC_URL=" + publicURL},
		"public URL, other Host": {setting: "GATEHOUSE_PUBLIC_URL=" + publicURL, replacesHost: true},
		"forwarded headers":      {setting: "GATEHOUSE_TRUSTED_PROXIES=127.0.0.1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, c.setting)
			s.person("ada", "crm.user")
			direct := s.serve()
			transport := direct.behindProxy()
			if c.replacesHost {
				transport = hostReplacer{strings.TrimPrefix(direct.url, "http://"), transport}
			}
			useOverHTTPS(&server{site: s, url: publicURL, client: &http.Client{Transport: transport, Timeout: patience}})
		})
	}
}

// useOverHTTPS goes from discovery to signing out, on a server that is reached at publicURL.
func useOverHTTPS(srv *server) {
	t := srv.t
	const resourceMetadata = "/.well-known/oauth-protected-resource/mcp"
	wantWords(t, srv.send("POST /mcp", ping).is(401).header.Get("WWW-Authenticate"), publicURL+resourceMetadata)
	srv.send("GET "+resourceMetadata, "").is(200).json().want("resource", publicURL+"/mcp")
	srv.send("GET /.well-known/oauth-authorization-server", "").is(200).json().
		want("issuer", publicURL).want("token_endpoint", publicURL+"/oauth/token")

	a := srv.register("An app")
	consent := a.consent("ada")
	v := consent.visitor
	back := consent.form("Allow").submit().leaves()
	if got := back.Query().Get("iss"); got != publicURL {
		t.Errorf("the issuer is %q", got)
	}
	access := a.exchange(back).text("access_token")
	result, err := srv.officialClient(srv.httpTransport(access), sessionRevision).CallTool(t.Context(), &mcp.CallToolParams{Name: "lead__list"})
	must(t, err)
	parse(t, encode(result.StructuredContent)).want("value", []any{})
	srv.agent(access).with("Origin: https://elsewhere.example.com").post(initialize(sessionRevision)).is(403)

	// A browser that sends no Sec-Fetch-Site is judged by its Origin alone.
	createFrom := func(origin string) page {
		f := v.open("/security/tokens").form("Create token").set("label", "From "+origin)
		f.header.Set("Origin", origin)
		f.header.Del("Sec-Fetch-Site")
		return f.submit()
	}
	createFrom("https://elsewhere.example.com").is(403)
	wantWords(t, createFrom(publicURL).is(200).text(), "Copy your token", publicURL+"/mcp")
	wantList(t, parse(t, srv.run("token", "list", "--json")).each("label"), "From "+publicURL)

	signedOut := v.open("/security").form("Sign out").submit().isAt("/signin")
	for _, p := range []page{consent, signedOut} {
		wantWords(t, p.header.Get("Strict-Transport-Security"), "max-age=31536000")
	}
	if len(v.cookies) == 0 {
		t.Error("no cookie was set")
	}
	// A browser drops a __Host- cookie that has a domain, another path, or no Secure.
	for _, c := range v.cookies {
		if !strings.HasPrefix(c.Name, "__Host-") || !c.Secure || !c.HttpOnly || c.Path != "/" || c.Domain != "" {
			t.Errorf("got the cookie %s", c)
		}
	}
}

func TestForwardedHeadersOfAnUntrustedPeerMakeNoHTTPS(t *testing.T) {
	t.Parallel()
	srv := newSite(t).serve()
	forwarded := []string{"X-Forwarded-Proto: https", "X-Forwarded-Host: gatehouse.example.com"}
	srv.send("GET /.well-known/oauth-authorization-server", "", forwarded...).is(200).json().want("issuer", srv.url)
	if got := srv.send("GET /signin", "", forwarded...).is(200).header.Get("Strict-Transport-Security"); got != "" {
		t.Errorf("plain HTTP has Strict-Transport-Security: %s", got)
	}
}
