package manifest

import (
	"strings"
	"testing"
)

const validOAuth = `[module]
id = "far"
version = "1.0.0"
provider = "mcp"
[upstream]
url = "https://mcp.example.com/mcp"
auth = "oauth"
[upstream.oauth]
client_id = "ours"
client_secret = "${FAR_SECRET}"
issuer = "https://login.example.com/tenant"
scopes = ["a:read"]
hosts = ["login.internal", "10.0.0.5:8443", "[fd00::1]"]
[[tool]]
name = "get"
group = "far.user"
`

func TestFaultsOfSignInGiveTheirLine(t *testing.T) {
	t.Parallel()
	m, err := Parse("f", validOAuth)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := m.ClientSecret(func(string) string { return " " }); err == nil || !strings.Contains(err.Error(), "f:10: `client_secret` uses ${FAR_SECRET}") {
		t.Errorf("an unset secret gives %v", err)
	}
	for _, c := range [][3]string{
		{`auth = "oauth"`, `auth = "basic"`, `f:7: "basic" is no kind`},
		{`auth = "oauth"`, ``, "f:8: [upstream.oauth] counts only"},
		{`auth = "oauth"`, "auth = \"oauth\"\nheaders = { authorization = \"${A}\" }", "f:8: with `auth"},
		{`auth = "oauth"`, `env = { A = "b" }`, "f:7: `env` is for"},
		{`url = "https://mcp.example.com/mcp"`, `command = ["server"]`, "f:6: a server that is started by `command` has no"},
		{`"ours"`, `"${ID}"`, "f:9: `client_id` is no secret"},
		{`${FAR_SECRET}`, `hunter2`, "f:10: a manifest is stored"},
		{`${FAR_SECRET}`, `hunter2${A}`, "f:10: a manifest is stored"},
		{`FAR_SECRET`, `GATEHOUSE_SECRET_KEY`, "f:10: `client_secret` may not use"},
		{`FAR_SECRET`, `OTEL_EXPORTER_OTLP_HEADERS`, "f:10: `client_secret` may not use"},
		{`issuer = "https://login.example.com/tenant"`, ``, "f:10: `client_secret` needs"},
		{`https://login.example.com/tenant`, `login.example.com`, `f:11: "login.example.com" is no issuer`},
		{`"a:read"`, `"a b"`, `f:12: "a b" is not one scope`},
		{`"login.internal"`, `"https://login.internal"`, `f:13: "https://login.internal" is no host`},
		{`"login.internal"`, `"*.internal"`, `f:13: "*.internal" is no host`},
		{`scopes`, `scope`, `f:12: unknown key "scope"; [upstream.oauth] takes`},
	} {
		_, err := Parse("f", strings.Replace(validOAuth, c[0], c[1], 1))
		if err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v; want %s", c[1], err, c[2])
		}
	}
}
