package oauth

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/oauth/identity"
)

func TestAnUnverifiedAddressGetsNoRedirect(t *testing.T) {
	each(t, func(f *fixture) {
		for code, cases := range map[string][]string{
			"invalid_client": {"client_id=", "client_id=unknown", "client_id=%00%ff", "client_id=" + strings.Repeat("a", maxURL+1)},
			"invalid_request": {
				"client_id=" + f.app + "&client_id=" + f.app,
				"redirect_uri=" + callback + "&redirect_uri=https://other.example/",
				"redirect_uri=https://other.example/callback",
				"redirect_uri=https://app.example.other.example/callback",
				"redirect_uri=https://app.example@other.example/callback",
				"redirect_uri=https://app.example:8443/callback",
				"redirect_uri=http://app.example/callback",
				"redirect_uri=http://localhost/callback",
				"redirect_uri=" + callback + "/", "redirect_uri=" + callback + "/../x",
				"redirect_uri=" + callback + "?x=1", "redirect_uri=" + callback + "%23x", "redirect_uri=" + callback + "%0d%0a",
				"state=" + strings.Repeat("s", maxBody),
			},
		} {
			for _, changes := range cases {
				// A second fault, of the kind that is redirected, changes nothing.
				for _, also := range []string{"", "&response_type=token"} {
					refused := f.refused(changes + also)
					equal(f, changes, refused.Code, code)
					equal(f, changes, refused.Redirect, "")
				}
			}
		}
		_, err := f.Authorize(f.request(http.MethodGet, "/?client_id="+f.app+"&state=%zz", ""))
		refused, ok := errors.AsType[*AuthorizeError](err)
		equal(f, "a malformed query is shown as a page", ok && refused.Redirect == "", true)
	})
}

func (f *fixture) wantErrorRedirect(redirect, code string) {
	f.Helper()
	address, query, _ := strings.Cut(redirect, "?")
	back, err := url.ParseQuery(query)
	f.must(err)
	equal(f, "address", address, callback)
	back.Del("error_description")
	equal(f, "query", back.Encode(), url.Values{"error": {code}, "iss": {publicURL}, "state": {"s"}}.Encode())
}

func TestAVerifiedAddressIsToldTheError(t *testing.T) {
	each(t, func(f *fixture) {
		for code, cases := range map[string][]string{
			"unsupported_response_type": {"response_type=token", "response_type=code+id_token", "response_type=code+", "response_type=token&response_mode=x"},
			"invalid_target":            {"resource=https://other.example/mcp"},
			"invalid_request": {
				"response_type=", "response_mode=fragment", "scope=a&scope=b",
				"code_challenge=", "code_challenge=short", "code_challenge=" + challenge + "%3D", "code_challenge=" + challenge + "%0A",
				"code_challenge_method=", "code_challenge_method=plain",
			},
		} {
			for _, changes := range cases {
				f.wantErrorRedirect(f.refused(changes).Redirect, code)
			}
		}
	})
}

func TestDenyIsRecordedAndGivesNoCode(t *testing.T) {
	each(t, func(f *fixture) {
		request, err := f.authorize("")
		f.must(err)
		redirect, err := f.Deny(f.Context(), request, "ada")
		f.must(err)
		f.wantErrorRedirect(redirect, "access_denied")
		equal(f, "events", len(f.logged("grant_refused")), 1)
		equal(f, "codes", f.count("oauth_codes"), 0)
	})
}

func TestAllowRefusesAnEmptyGrantAndAPileOfCodes(t *testing.T) {
	each(t, func(f *fixture) {
		request, err := f.authorize("")
		f.must(err)
		refuses := func(consent Consent) bool {
			_, err := f.Allow(f.Context(), request, consent)
			_, refused := errors.AsType[*identity.RefusedError](err)
			if !refused {
				f.must(err)
			}
			return refused
		}
		equal(f, "no group", refuses(Consent{User: "ada", Lifetime: day}), true)
		equal(f, "no time", refuses(Consent{User: "ada", Groups: []string{"sql.read"}}), true)
		equal(f, "no user", refuses(Consent{User: "bob", Groups: []string{"sql.read"}, Lifetime: day}), true)

		f.limits.codesPerUser = 1
		f.connect()
		equal(f, "after a finished connection", refuses(readOnlyWeek()), false)
		equal(f, "past the limit", refuses(readOnlyWeek()), true)
		f.clock.Advance(codeLifetime)
		equal(f, "after the code expired", refuses(readOnlyWeek()), false)
		f.clock.Advance(-time.Hour)
		equal(f, "on a clock set back", refuses(readOnlyWeek()), false)
	})
}
