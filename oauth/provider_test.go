package oauth

import (
	"context"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ory/fosite"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// An interlude is a last fosite handler, which runs a function once.
type interlude struct {
	fosite.TokenEndpointHandler
	run func()
}

func (interlude) CanHandleTokenEndpointRequest(context.Context, fosite.AccessRequester) bool {
	return true
}

func (i interlude) HandleTokenEndpointRequest(context.Context, fosite.AccessRequester) error {
	i.run()
	return nil
}

// afterCheck runs fn between the next token request's check and its transaction.
func (s *Server) afterCheck(fn func()) *Server {
	config := s.provider.Config.(*fosite.Config)
	pkce := config.TokenEndpointHandlers[0] // it adds nothing to a response
	config.TokenEndpointHandlers = append(config.TokenEndpointHandlers, interlude{pkce, sync.OnceFunc(fn)})
	return s
}

func TestWhatEndsAfterTheCheckGetsNoTokens(t *testing.T) {
	each(t, func(f *fixture) {
		during := func(form string, fn func()) { f.post(f.replica(0).afterCheck(fn).ServeToken, form).dead() }
		during(f.codeForm(f.code(""), ""), func() { f.clock.Advance(codeLifetime) })
		equal(f, "grants", f.count("credentials"), 0)

		tokens := f.connect()
		during(f.refreshForm(tokens.Refresh, ""), func() { f.post(f.ServeRevoke, "client_id="+f.app+"&token="+tokens.Access).ok() })

		during(f.codeForm(f.code(""), ""), func() {
			f.write(func(tx *store.Tx) error { return f.cfg.Identity.Offboard(f.Context(), tx, identity.Operator, "ada") })
			f.write(func(tx *store.Tx) error { return f.cfg.Identity.Enable(f.Context(), tx, identity.Operator, "ada") })
		})
		equal(f, "grants", f.count("credentials"), 1)
	})
}

// endings are the requests that end a grant, each for a new one.
func (f *fixture) endings() map[string]func() reply {
	code := f.code("")
	f.redeem(code, "").ok()
	reused, byAccess, byRefresh := f.connect(), f.connect(), f.connect()
	f.refresh(f.refresh(reused.Refresh, "").ok().Refresh, "").ok()
	return map[string]func() reply{
		"a reused code":          func() reply { return f.redeem(code, "") },
		"a reused refresh token": func() reply { return f.refresh(reused.Refresh, "") },
		"a revoked access token": func() reply { return f.post(f.ServeRevoke, "client_id="+f.app+"&token="+byAccess.Access) },
		"a revoked refresh token, with the wrong hint": func() reply {
			return f.post(f.ServeRevoke, "token_type_hint=access_token&client_id="+f.app+"&token="+byRefresh.Refresh)
		},
	}
}

func (f *fixture) generation() int64 {
	generation, err := f.cfg.Store.Generation(f.Context())
	f.must(err)
	return generation
}

func TestOnlyEndingAGrantMovesTheGeneration(t *testing.T) {
	each(t, func(f *fixture) {
		before := f.generation()
		equal(f, "works", f.works(f.refresh(f.connect().Refresh, "").ok().Access), true)
		equal(f, "after a refresh", f.generation(), before)
		for name, end := range f.endings() {
			before, live := f.generation(), f.count("credentials WHERE revoked_at = 0")
			equal(f, name+" speaks of a fault", strings.Contains(end().Body.String(), "error occurred"), false)
			equal(f, name+" ends one grant", f.count("credentials WHERE revoked_at = 0"), live-1)
			equal(f, name+" moves the generation", f.generation() > before, true)
		}
	})
}

func TestAGrantThatCouldNotBeEndedIsAFault(t *testing.T) {
	each(t, func(f *fixture) {
		endings := f.endings()
		_, err := f.cfg.Store.Exec(f.Context(), `ALTER TABLE audit RENAME TO away`)
		f.must(err)
		for name, end := range endings {
			equal(f, name, end().Code >= http.StatusInternalServerError, true)
		}
	})
}

func TestParametersOfOtherProtocolsAreIgnored(t *testing.T) {
	each(t, func(f *fixture) {
		const extra = "scope=openid&audience=x&registration=x&request=x&request_uri=urn:ietf:params:oauth:request_uri:x&redirect_uri=" +
			"&client_secret=x&client_assertion=x&client_assertion_type=urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
		request := f.request(http.MethodPost, "/", f.refreshForm(f.redeem(f.code(extra), extra).ok().Refresh, extra))
		request.SetBasicAuth("someone", "else")
		f.send(f.ServeToken, request).ok()
	})
}

func TestFositeIsNoLaxerThanTheDocs(t *testing.T) {
	each(t, func(f *fixture) {
		f.wantErrorRedirect(f.refused("response_type=CODE").Redirect, "unsupported_response_type")
		f.wantErrorRedirect(f.refused("response_mode=unheard").Redirect, "invalid_request")

		f.app = f.registerAs("App", "https://127.0.0.1/secure", "http://127.0.0.1/plain").ClientID
		for _, address := range []string{"http://127.0.0.1/secure", "http://user@127.0.0.1:1/plain", "http://127.0.0.1:1/%70lain"} {
			equal(f, address, f.refused("redirect_uri="+url.QueryEscape(address)).Redirect, "")
		}
	})
}

func TestAReturnAddressIsKeptByteForByte(t *testing.T) {
	each(t, func(f *fixture) {
		f.cfg.RedirectSchemes = []string{"com.example.app"}
		for _, address := range []string{"HTTPS://App.example/a%2fb|c?z=%20&a", "com.example.app:/back", "com.example.app:back"} {
			f.app = f.registerAs("App", address).ClientID
			named := "redirect_uri=" + url.QueryEscape(address)
			request, err := f.authorize(named)
			f.must(err)
			redirect, err := f.Allow(f.Context(), request, readOnlyWeek())
			f.must(err)
			rest, kept := strings.CutPrefix(redirect, address)
			if !kept {
				f.Fatalf("%s returns to %s", address, redirect)
			}
			back, err := url.ParseQuery(rest[1:])
			f.must(err)
			f.redeem(back.Get("code"), named).ok()
		}
	})
}

func TestAccessTokensThroughFositesInterfaces(t *testing.T) {
	each(t, func(f *fixture) {
		ctx, rows, secrets, token := withCall(f.Context(), ""), storage{f.Server}, strategy{f.Server}, f.connect().Access
		signature := secrets.AccessTokenSignature(ctx, token)
		request, err := rows.GetAccessTokenSession(ctx, signature, nil)
		f.must(err)
		f.must(secrets.ValidateAccessToken(ctx, request, token))

		before := f.generation()
		f.must(rows.DeleteAccessTokenSession(ctx, signature))
		equal(f, "works", f.works(token), false)
		equal(f, "the generation moved", f.generation() > before, true)

		f.clock.Advance(accessLifetime)
		equal(f, "valid after its hour", secrets.ValidateAccessToken(ctx, request, token) == nil, false)
	})
}

// In these rows, a grant's first refresh token names no grant, and a sealed
// answer has no WhileUnused.
func TestTokensOfTheFirstReleaseWork(t *testing.T) {
	each(t, func(f *fixture) {
		var grant identity.Credential
		var first, second string
		f.write(func(tx *store.Tx) (err error) {
			grant, err = f.cfg.Identity.CreateGrant(f.Context(), tx, identity.TokenRequest{User: "ada", Label: "App", Scopes: []string{"sql.read"}, Lifetime: day})
			f.must(err)
			sign := func(text string) string { return text + "." + f.mac("oauth refresh token", text) }
			first, second = sign("gatehouse_refresh_a."), sign("gatehouse_refresh_b."+grant.ID)
			answer := fmt.Sprintf(`{"Access":"gatehouse_c","Refresh":%q,"Scope":"sql.read","Until":%q}`, second, f.clock.Now().Add(time.Hour).Format(time.RFC3339Nano))
			_, err = tx.Exec(f.Context(), `INSERT INTO oauth_refresh_tokens (hash, credential_id, serial, client_id, used, successor, grace_until)
				VALUES ($1, $3, 1, $4, TRUE, $5, $6), ($2, $3, 2, $4, FALSE, NULL, 0)`, hashOf(first), hashOf(second), grant.ID, f.app,
				f.cfg.Store.Seal([]byte(answer), "oauth_refresh_tokens/"+hex.EncodeToString(hashOf(first))), f.clock.Now().Add(time.Minute).UnixMilli())
			return err
		})
		third := f.refresh(second, "").ok()
		equal(f, "works", f.works(third.Access), true)
		equal(f, "within its grace", f.refresh(first, "").ok().Refresh, second)
		f.clock.Advance(time.Minute)
		f.refresh(first, "").dead()
		equal(f, "after a reuse", f.works(third.Access), false)
	})
}
