package oauth

import (
	"bytes"
	"strings"
	"testing"
	"time"
)

func TestWithoutGraceOneOfSixteenUsesSucceeds(t *testing.T) {
	each(t, func(f *fixture) {
		f.cfg.RefreshGrace = -1
		for action, form := range map[string]string{
			"code_reused":          f.codeForm(f.code(""), ""),
			"refresh_token_reused": f.refreshForm(f.connect().Refresh, ""),
		} {
			won := f.race(form)
			if len(won) != 1 {
				f.Fatalf("%s: %d uses succeeded", action, len(won))
			}
			equal(f, "the winner's token", f.works(won[0].Access), false)
			f.refresh(won[0].Refresh, "").dead()
			equal(f, action, len(f.logged(action)), 1)
		}
		equal(f, "the log names the setting", strings.Contains(f.logged("refresh_token_reused")[0], "GATEHOUSE_REFRESH_GRACE"), true)
	})
}

func TestGraceGivesSixteenRefreshesOneSuccessor(t *testing.T) {
	each(t, func(f *fixture) {
		f.cfg.RefreshGrace = time.Minute
		first := f.connect()
		won := f.race(f.refreshForm(first.Refresh, ""))
		equal(f, "successes", len(won), 16)
		for _, r := range won {
			equal(f, "answer", r.Body.String(), won[0].Body.String())
		}
		var sealed []byte
		f.must(f.cfg.Store.QueryRow(f.Context(), `SELECT successor FROM oauth_refresh_tokens WHERE serial = 1`).Scan(&sealed))
		equal(f, "is sealed", len(sealed) > 0 && !bytes.Contains(sealed, []byte("gatehouse_")), true)

		f.clock.Advance(time.Minute - time.Second)
		f.must(f.Sweep(f.Context()))
		again := f.refresh(first.Refresh, "").ok()
		equal(f, "successor", again.Refresh, won[0].Refresh)
		equal(f, "expires_in", again.ExpiresIn, 3541)
		equal(f, "within the grace", f.works(again.Access), true)

		f.clock.Advance(time.Second)
		f.refresh(first.Refresh, "").dead()
		equal(f, "after a late second use", f.works(again.Access), false)

		f.refresh(f.connect().Refresh, "").ok()
		f.clock.Advance(time.Minute)
		f.must(f.Sweep(f.Context()))
		equal(f, "successors kept", f.count("oauth_refresh_tokens WHERE successor IS NOT NULL"), 0)
	})
}

func TestGraceCoversNoCodeOtherClientOrRevokedGrant(t *testing.T) {
	each(t, func(f *fixture) {
		f.cfg.RefreshGrace = time.Minute
		equal(f, "uses of a code", len(f.race(f.codeForm(f.code(""), ""))), 1)

		first := f.connect()
		f.refresh(first.Refresh, "").ok()
		f.refresh(first.Refresh, "client_id="+f.registerAs("Other", callback).ClientID).dead()

		first = f.connect()
		f.post(f.ServeRevoke, "client_id="+f.app+"&token="+f.refresh(first.Refresh, "").ok().Access).ok()
		f.refresh(first.Refresh, "").dead()
	})
}

func TestAUsedCodeAloneEndsNothing(t *testing.T) {
	each(t, func(f *fixture) {
		code := f.code("")
		tokens := f.redeem(code, "").ok()
		for _, changes := range []string{"code_verifier=", "code_verifier=" + challenge, "client_id=" + f.registerAs("Other", callback).ClientID} {
			f.redeem(code, changes).dead()
			equal(f, changes, f.works(tokens.Access), true)
		}
		f.clock.Advance(30 * time.Minute)
		f.must(f.Sweep(f.Context()))
		f.redeem(code, "").dead()
		equal(f, "with its verifier", f.works(tokens.Access), false)
	})
}

func TestRefreshingOftenDoesNotHideATheft(t *testing.T) {
	each(t, func(f *fixture) {
		f.limits.refreshTokensPerGrant = 2
		for stolen := range 5 {
			chain := []reply{f.connect()}
			for i := range 5 {
				chain = append(chain, f.refresh(chain[i].Refresh, "").ok())
			}
			equal(f, "the thief's token at first", f.works(chain[5].Access), true)
			f.must(f.Sweep(f.Context()))
			equal(f, "rows", f.count("oauth_refresh_tokens"), 3)
			f.refresh(chain[stolen].Refresh, "").dead()
			equal(f, "the thief's token", f.works(chain[5].Access), false)
		}
	})
}
