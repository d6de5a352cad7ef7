package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestPagesCannotBeFramedOrCached(t *testing.T) {
	t.Parallel()
	srv, _ := serveApps(newSite(t), "sql.read")
	consent := srv.register("An app").consent("ada")
	for _, p := range []page{srv.visitor().open("/signin"), consent, consent.visitor.open("/security"), consent.visitor.open("/oauth/authorize")} {
		policy := p.header.Get("Content-Security-Policy")
		wantWords(t, policy, "default-src 'none'", "frame-ancestors 'none'")
		wantNoWords(t, policy, "unsafe-")
		wantWords(t, p.header.Get("Cache-Control"), "no-store")
		wantWords(t, p.header.Get("X-Content-Type-Options"), "nosniff")
		if got := p.header.Get("Access-Control-Allow-Origin"); got != "" {
			t.Errorf("%s can be read by %s", p.address, got)
		}
	}
}

func TestFormsFromAnotherSiteAreRefused(t *testing.T) {
	t.Parallel()
	srv, _ := serveApps(newSite(t), "sql.read")
	a := srv.register("An app")
	consent := a.consent("ada")
	for _, site := range []string{"cross-site", "same-site", ""} {
		for _, f := range []form{
			srv.visitor().open("/signin").form("Sign in").set("username", "ada").set("password", password),
			consent.form("Allow"),
			consent.visitor.open("/security").form("Sign out"),
		} {
			f.header.Set("Origin", "http://127.0.0.1:1")
			f.header.Set("Sec-Fetch-Site", site)
			f.submit().is(403)
		}
	}
	a.exchange(consent.form("Allow").submit().leaves())
}

func TestCookiesStayWithTheSite(t *testing.T) {
	t.Parallel()
	s := newSite(t, "GATEHOUSE_PUBLIC_URL="+publicURL)
	s.person("ada", "sql.read")
	srv := s.serve()
	v := newVisitor(t, publicURL, srv.behindProxy())
	security := v.open("/security").signIn("ada").isAt("/security")
	held := v.client.Jar.Cookies(security.address)
	if len(held) == 0 {
		t.Fatal("no cookie was set")
	}
	security.form("Sign out").submit()
	for _, c := range v.cookies {
		if !c.Secure || !c.HttpOnly || c.SameSite != http.SameSiteLaxMode && c.SameSite != http.SameSiteStrictMode || !strings.HasPrefix(c.Name, "__Host-") {
			t.Errorf("got the cookie %s", c)
		}
	}

	v.client.Jar.SetCookies(security.address, held)
	v.open("/security").isAt("/signin")
}

func TestSignInLeadsOnlyToThisSite(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("ada", "sql.read")
	srv := s.serve()
	const away = "127.0.0.1:1"
	for _, next := range []string{"http://" + away, "//" + away, `/\` + away, "/\t/" + away, "/.//" + away, `/a/../\` + away, "///" + away, "javascript:alert(1)"} {
		v, path := srv.visitor(), "/signin?next="+url.QueryEscape(next)
		signedIn := v.open(path).form("Sign in").set("username", "ada").set("password", password).set("next", next).submit()
		for _, p := range []page{signedIn, v.open(path)} {
			if to := p.header.Get("Location"); to != "" {
				t.Errorf("next=%q leads to %q", next, to)
			}
		}
		v.open("/security").isAt("/security")
	}
}
