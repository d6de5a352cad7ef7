package oauth

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestClaudeAIAsksForASecretAndGetsNone(t *testing.T) {
	each(t, func(f *fixture) {
		const redirect = "https://claude.ai/api/mcp/auth_callback"
		r := f.post(f.ServeRegister, `{"client_name":"Claude","token_endpoint_auth_method":"client_secret_post","redirect_uris":["`+redirect+`"],
			"grant_types":["authorization_code","refresh_token","urn:ietf:params:oauth:grant-type:jwt-bearer","urn:ietf:params:oauth:grant-type:device_code"],
			"response_types":["code","token"],"scope":"claudeai","client_id":"chosen","logo_uri":null,"extra":{"a":[1]}}`).want(http.StatusCreated, "")
		equal(f, "method", r.Method, "none")
		equal(f, "grant types", strings.Join(r.Grants, " "), "authorization_code refresh_token")
		equal(f, "has a secret", strings.Contains(r.Body.String(), "client_secret"), false)
		equal(f, "chose its id", r.ClientID == "chosen", false)

		f.app = r.ClientID
		tokens := f.redeem(f.code("redirect_uri="+redirect), "client_secret=any&redirect_uri="+redirect).ok()
		basic := f.request(http.MethodPost, "/", f.refreshForm(tokens.Refresh, "client_id="))
		basic.SetBasicAuth(f.app, "")
		equal(f, "works", f.works(f.send(f.ServeToken, basic).ok().Access), true)
	})
}

func TestLoopbackClientsChooseTheirPortLate(t *testing.T) {
	each(t, func(f *fixture) {
		for _, host := range []string{"localhost", "127.0.0.1", "[::1]"} {
			declared, used := "http://"+host+"/callback", "redirect_uri=http://"+host+":53682/callback"
			f.app = f.registerAs("Claude Code", declared).ClientID
			back := f.allow(used)
			equal(f, "host", back.Host, host+":53682")
			code := back.Query().Get("code")
			f.redeem(code, "redirect_uri="+declared).dead()
			f.redeem(code, "redirect_uri=http://"+host+":53683/callback").dead()
			f.redeem(code, used).ok()
			equal(f, "another path", f.refused(used+"/other").Redirect, "")
		}
	})
}

func TestCursorKeepsItsAcceptableRedirects(t *testing.T) {
	each(t, func(f *fixture) {
		const own = "cursor://anysphere.cursor-mcp/oauth/callback"
		all := []string{own, callback, "http://localhost:8787/callback"}
		equal(f, "kept", strings.Join(f.registerAs("Cursor", all...).Redirects, " "), strings.Join(all[1:], " "))
		f.registerAs("Cursor", own).want(http.StatusBadRequest, "invalid_redirect_uri")

		f.cfg.RedirectSchemes = []string{"cursor"}
		f.app = f.registerAs("Cursor", all...).ClientID
		f.redeem(f.code("redirect_uri="+own), "redirect_uri="+own).ok()
		equal(f, "none of several named", f.refused("redirect_uri=").Redirect, "")

		f.cfg.RedirectSchemes = nil
		equal(f, "a withdrawn scheme", f.refused("redirect_uri="+own).Redirect, "")
	})
}

func TestThePersonsTicksDecideTheScope(t *testing.T) {
	each(t, func(f *fixture) {
		for _, scope := range []string{"", "claudeai", "openid email", " offline_access", "sql.write x sql.write"} {
			asked := "scope=" + url.QueryEscape(scope)
			tokens := f.redeem(f.code(asked), asked).ok()
			equal(f, "scope", tokens.Scope, "sql.read")
			equal(f, "scope after a refresh", f.refresh(tokens.Refresh, asked).ok().Scope, "sql.read")
		}
	})
}

func TestStateAndASoleRedirectAreOptional(t *testing.T) {
	each(t, func(f *fixture) {
		back := f.allow("state=&redirect_uri=").Query()
		equal(f, "has state", back.Has("state"), false)
		equal(f, "iss", back.Get("iss"), publicURL)
		f.redeem(back.Get("code"), "redirect_uri=").ok()

		const state = "a b&code=x#\r\né"
		f.app = f.registerAs("App", callback+"?tenant=1").ClientID
		back = f.allow("redirect_uri=&state=" + url.QueryEscape(state)).Query()
		equal(f, "state", back.Get("state"), state)
		equal(f, "its own query", back.Get("tenant"), "1")
		equal(f, "codes", len(back["code"]), 1)
	})
}

func TestTheResourceIsMCP(t *testing.T) {
	each(t, func(f *fixture) {
		for _, resource := range []string{"", publicURL + "/mcp", publicURL + "/mcp/", "HTTPS://Gatehouse.example:443/mcp"} {
			named := "resource=" + resource
			f.refresh(f.redeem(f.code(named), named).ok().Refresh, named).ok()
		}
		code, token := f.code(""), f.connect().Refresh
		for _, resource := range []string{
			"https://other.example/mcp", publicURL + "/api", publicURL + "/mcp/x", publicURL + ":8443/mcp",
			"http://gatehouse.example/mcp", "/mcp", publicURL + "/mcp&resource=https://other.example/mcp",
		} {
			named := "resource=" + resource
			equal(f, named, f.refused(named).Code, "invalid_target")
			f.redeem(code, named).want(http.StatusBadRequest, "invalid_target")
			f.refresh(token, named).want(http.StatusBadRequest, "invalid_target")
		}
		f.redeem(code, "").ok()
		f.refresh(token, "").ok()
	})
}

func TestMetadataNamesOnlyThePublicURL(t *testing.T) {
	each(t, func(f *fixture) {
		check := func(h http.HandlerFunc, want map[string]string) {
			var got map[string]json.RawMessage
			f.must(json.Unmarshal(f.send(h, f.request(http.MethodGet, "http://127.0.0.1:8080/", "")).ok().Body.Bytes(), &got))
			for field, value := range want {
				equal(f, field, string(got[field]), strings.ReplaceAll(value, "$", publicURL))
			}
		}
		check(f.ServeResourceMetadata, map[string]string{"resource": `"$/mcp"`, "authorization_servers": `["$"]`})
		check(f.ServeMetadata, map[string]string{
			"issuer":                                         `"$"`,
			"authorization_endpoint":                         `"$/oauth/authorize"`,
			"token_endpoint":                                 `"$/oauth/token"`,
			"registration_endpoint":                          `"$/oauth/register"`,
			"revocation_endpoint":                            `"$/oauth/revoke"`,
			"code_challenge_methods_supported":               `["S256"]`,
			"token_endpoint_auth_methods_supported":          `["none"]`,
			"client_id_metadata_document_supported":          `true`,
			"authorization_response_iss_parameter_supported": `true`,
		})
	})
}
