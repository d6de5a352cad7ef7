package oauth

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func TestATokenCarriesTheConsent(t *testing.T) {
	each(t, func(f *fixture) {
		code := f.code("")
		equal(f, "grants before the code is redeemed", f.count("credentials"), 0)
		tokens := f.redeem(code, "").ok()
		equal(f, "expires_in", tokens.ExpiresIn, 3600)
		bearer, err := f.cfg.Identity.Authenticate(f.Context(), identity.DigestOf(tokens.Access))
		f.must(err)
		grant := bearer.Credential
		if grant.Kind != identity.OAuthGrant || grant.User != "ada" || grant.Label != "App" || !grant.ReadOnly ||
			strings.Join(grant.Scopes, " ") != "sql.read" || !grant.ExpiresAt.Equal(f.clock.Now().Add(7*day)) {
			f.Errorf("the grant is %+v", grant)
		}

		equal(f, "a refresh token as a bearer", f.works(tokens.Refresh), false)
		equal(f, "a code as a bearer", f.works(code), false)
		f.refresh(tokens.Access, "").dead()
		f.refresh(code, "").dead()
		f.redeem(tokens.Refresh, "").dead()
		equal(f, "the access token", f.works(tokens.Access), true)
	})
}

func TestBadTokenRequestsGetTheirCodeAndSpendNothing(t *testing.T) {
	each(t, func(f *fixture) {
		other := f.registerAs("Other", callback).ClientID
		code, token := f.code(""), f.refresh(f.connect().Refresh, "").ok().Refresh
		for _, c := range []struct {
			status               int
			code                 string
			both, codes, refresh []string
		}{
			{400, "unsupported_grant_type", []string{"grant_type=password", "grant_type=client_credentials"}, nil, nil},
			{401, "invalid_client", []string{"client_id=", "client_id=unknown", "client_id=%00%ff"}, nil, nil},
			{413, "invalid_request", []string{"padding=" + strings.Repeat("x", maxBody)}, nil, nil},
			{
				400, "invalid_request", []string{"grant_type=", "client_id=a&client_id=b"},
				[]string{"code=", "code=a&code=b", "code_verifier=a&code_verifier=b"}, []string{"refresh_token="},
			},
			{
				400, "invalid_grant", []string{"client_id=" + other},
				[]string{
					"code=%00", "code=" + code + "x", "redirect_uri=", "redirect_uri=" + callback + "/",
					"code_verifier=", "code_verifier=short", "code_verifier=" + challenge, "code_verifier=" + strings.Repeat("v", 129),
				},
				[]string{"refresh_token=.%00.", "refresh_token=" + token + "x", "refresh_token=x" + token, "refresh_token=" + token[:len(token)-1]},
			},
		} {
			for _, changes := range append(c.codes, c.both...) {
				f.redeem(code, changes).want(c.status, c.code)
			}
			for _, changes := range append(c.refresh, c.both...) {
				f.refresh(token, changes).want(c.status, c.code)
			}
		}
		for _, body := range []string{"", "%zz", `{"grant_type":"authorization_code"}`} {
			f.post(f.ServeToken, body).want(http.StatusBadRequest, "invalid_request")
		}
		inURL := "/?" + f.codeForm(code, "")
		f.send(f.ServeToken, f.request(http.MethodPost, inURL, "")).want(http.StatusBadRequest, "invalid_request")
		f.send(f.ServeToken, f.request(http.MethodGet, inURL, "")).want(http.StatusMethodNotAllowed, "invalid_request")

		f.redeem(code, "").ok()
		f.refresh(token, "").ok()
	})
}

func TestLifetimes(t *testing.T) {
	each(t, func(f *fixture) {
		early, late := f.code(""), f.code("")
		f.clock.Advance(5*time.Minute - time.Millisecond)
		first := f.redeem(early, "").ok()
		end := f.clock.Now().Add(7 * day)
		f.clock.Advance(time.Millisecond)
		f.redeem(late, "").dead()

		f.clock.Advance(time.Hour - 2*time.Millisecond)
		second := f.refresh(first.Refresh, "").ok()
		equal(f, "within its hour, after a refresh", f.works(first.Access), true)
		f.clock.Advance(time.Millisecond)
		equal(f, "after its hour", f.works(first.Access), false)
		equal(f, "its successor", f.works(second.Access), true)

		f.clock.Advance(end.Sub(f.clock.Now()) - time.Minute)
		f.must(f.Sweep(f.Context()))
		last := f.refresh(second.Refresh, "").ok()
		equal(f, "expires_in near the grant's end", last.ExpiresIn, 60)
		f.clock.Advance(time.Minute)
		equal(f, "at the grant's end", f.works(last.Access), false)
		f.refresh(last.Refresh, "").dead()

		f.must(f.Sweep(f.Context()))
		equal(f, "rows left", f.count("oauth_codes")+f.count("oauth_refresh_tokens"), 0)
	})
}

func TestOffboardingEndsAConsentThatIsNotYetRedeemed(t *testing.T) {
	each(t, func(f *fixture) {
		code := f.code("")
		f.write(func(tx *store.Tx) error { return f.cfg.Identity.Offboard(f.Context(), tx, identity.Operator, "ada") })
		f.write(func(tx *store.Tx) error { return f.cfg.Identity.Enable(f.Context(), tx, identity.Operator, "ada") })
		f.redeem(code, "").dead()
	})
}

func TestADisabledOwnerGetsNoTokens(t *testing.T) {
	each(t, func(f *fixture) {
		f.cfg.RefreshGrace = time.Minute
		code, first := f.code(""), f.connect()
		second := f.refresh(first.Refresh, "").ok()
		f.write(func(tx *store.Tx) error { return f.cfg.Identity.Disable(f.Context(), tx, identity.Operator, "ada") })
		f.redeem(code, "").dead()
		f.refresh(first.Refresh, "").dead()
		f.refresh(second.Refresh, "").dead()
		f.write(func(tx *store.Tx) error { return f.cfg.Identity.Enable(f.Context(), tx, identity.Operator, "ada") })
		f.refresh(second.Refresh, "").ok()
	})
}

func TestAStoreFaultIsNotBlamedOnTheClient(t *testing.T) {
	each(t, func(f *fixture) {
		code, token := f.code(""), f.connect().Refresh
		rename := func(from, to string) {
			_, err := f.cfg.Store.Exec(f.Context(), "ALTER TABLE "+from+" RENAME TO "+to)
			f.must(err)
		}
		for _, table := range []string{"bearers", "oauth_clients"} {
			rename(table, "away")
			for _, r := range []reply{f.redeem(code, ""), f.refresh(token, "")} {
				if r.Code < http.StatusInternalServerError || strings.Contains(r.Body.String(), table) {
					f.Errorf("without %s: %d %s", table, r.Code, r.Body)
				}
			}
			rename("away", table)
		}
		f.redeem(code, "").ok()
		f.refresh(token, "").ok()
	})
}

func TestRevocation(t *testing.T) {
	each(t, func(f *fixture) {
		revoke := func(client, token string) reply { return f.post(f.ServeRevoke, "client_id="+client+"&token="+token) }
		other, bystander := f.registerAs("Other", callback).ClientID, f.connect()
		for which := range 4 {
			first := f.connect()
			second := f.refresh(first.Refresh, "").ok()
			token := []string{first.Access, first.Refresh, second.Access, second.Refresh}[which]
			revoke(other, token).dead()
			revoke("unknown", token).want(http.StatusUnauthorized, "invalid_client")
			equal(f, "after refused revocations", f.works(second.Access), true)

			revoke(f.app, token).ok()
			revoke(f.app, token).ok()
			equal(f, "after revocation", f.works(first.Access) || f.works(second.Access), false)
			f.refresh(second.Refresh, "").dead()
		}
		equal(f, "events", len(f.logged("grant_revoked")), 4)

		var agent string
		f.write(func(tx *store.Tx) (err error) {
			_, agent, err = f.cfg.Identity.CreateToken(f.Context(), tx, "ada", identity.TokenRequest{User: "ada", Scopes: []string{"sql.read"}, Lifetime: day})
			return err
		})
		revoke(f.app, agent).ok()
		revoke(f.app, "unknown").ok()
		revoke(f.app, "").want(http.StatusBadRequest, "invalid_request")
		equal(f, "other credentials", f.works(agent) && f.works(bystander.Access), true)
	})
}
