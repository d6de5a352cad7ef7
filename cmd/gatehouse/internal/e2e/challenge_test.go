package e2e

import "testing"

func TestOnlyABadTokenIsCalledInvalid(t *testing.T) {
	t.Parallel()
	srv := newSite(t).serve()
	metadata := `Bearer resource_metadata="` + srv.url + `/.well-known/oauth-protected-resource/mcp"`
	for _, c := range []struct{ route, without, bad string }{
		{"POST /mcp", metadata, metadata + `, error="invalid_token"`},
		{"GET /api/plans", metadata, metadata + `, error="invalid_token"`},
		{"GET /audit/since/0", "Bearer", `Bearer error="invalid_token"`},
	} {
		for header, want := range map[string]string{
			"Authorization:": c.without, "Authorization: Basic YTpi": c.without, bearer("wrong"): c.bad,
		} {
			if got := srv.send(c.route, "", header).is(401).header.Get("WWW-Authenticate"); got != want {
				t.Errorf("%s with %q: got %s, want %s", c.route, header, got, want)
			}
		}
	}
}
