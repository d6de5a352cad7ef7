package oauth

import (
	"bytes"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func TestSessionsThatRefreshAtOnceShareOneAnswer(t *testing.T) {
	each(t, func(f *fixture) {
		won := f.race(f.refreshForm(f.connect().Refresh, ""))
		equal(f, "successes", len(won), 16)
		for _, r := range won {
			equal(f, "answer", r.Body.String(), won[0].Body.String())
		}
		equal(f, "access tokens", f.count("bearers"), 2)
		var sealed []byte
		f.must(f.cfg.Store.QueryRow(f.Context(), `SELECT successor FROM oauth_refresh_tokens WHERE serial = 1`).Scan(&sealed))
		equal(f, "is sealed", len(sealed) > 0 && !bytes.Contains(sealed, []byte("gatehouse_")), true)
		equal(f, "the new token", f.works(won[0].Access), true)
		f.refresh(won[0].Refresh, "").ok()
		equal(f, "reuses", len(f.logged("refresh_token_reused")), 0)
	})
}

func TestWhenARepeatGetsTheSameAnswer(t *testing.T) {
	each(t, func(f *fixture) {
		replica := f.replica(0)
		wait := func(d time.Duration) func(_, _ reply) { return func(_, _ reply) { f.clock.Advance(d) } }
		useOld := func(old, _ reply) { equal(f, "the old token", f.works(old.Access), true) }
		useAccess := func(_, next reply) { equal(f, "the new token", f.works(next.Access), true) }
		useRefresh := func(_, next reply) { f.refresh(next.Refresh, "").ok() }
		for _, c := range []struct {
			name      string
			grace     time.Duration
			meanwhile func(old, next reply)
			same      bool
		}{
			{"within ten seconds", 0, wait(10*time.Second - time.Millisecond), true},
			{"after ten seconds", 0, wait(10 * time.Second), false},
			{"on a clock a little behind", 0, wait(-5 * time.Second), true},
			{"on a clock set back an hour", 0, wait(-time.Hour), false},
			{"the old access token is in use", 0, useOld, true},
			{"the new access token is in use", 0, useAccess, false},
			{"the new refresh token is used", 0, useRefresh, false},
			{"set, and the new access token is in use", 2 * time.Minute, useAccess, true},
			{"set, and the new refresh token is used", 2 * time.Minute, useRefresh, true},
			{"set below ten seconds", time.Second, wait(time.Second), false},
			{"turned off", -1, wait(0), false},
		} {
			f.cfg.RefreshGrace = c.grace
			old := f.connect()
			next := f.refresh(old.Refresh, "").ok()
			c.meanwhile(old, next)
			f.must(f.Sweep(f.Context()))
			f.must(f.cfg.Store.SweepCounters(f.Context()))
			again := f.post(replica.ServeToken, f.refreshForm(old.Refresh, ""))
			if !c.same {
				again.dead()
			}
			equal(f, c.name+": the same tokens", again.Access == next.Access && again.Refresh == next.Refresh, c.same)
			equal(f, c.name+": the grant lives", f.works(next.Access), c.same)
		}
	})
}

func TestTheDefaultGraceIsForTheSameClientAndAnActiveOwner(t *testing.T) {
	each(t, func(f *fixture) {
		old := f.connect()
		next := f.refresh(old.Refresh, "").ok()
		f.write(func(tx *store.Tx) error { return f.cfg.Identity.Disable(f.Context(), tx, identity.Operator, "ada") })
		f.refresh(old.Refresh, "").dead()
		f.write(func(tx *store.Tx) error { return f.cfg.Identity.Enable(f.Context(), tx, identity.Operator, "ada") })
		f.refresh(old.Refresh, "").ok()
		f.refresh(old.Refresh, "client_id="+f.registerAs("Other", callback).ClientID).dead()
		equal(f, "after another client's use", f.works(next.Access), false)
	})
}

func TestTheLoserOfARaceIsAnsweredThoughTheWinnerIsAtWork(t *testing.T) {
	each(t, func(f *fixture) {
		old := f.connect()
		var winner reply
		loser := f.replica(0).afterCheck(func() {
			winner = f.refresh(old.Refresh, "").ok()
			equal(f, "the winner's token", f.works(winner.Access), true)
		})
		answer := f.post(loser.ServeToken, f.refreshForm(old.Refresh, "")).ok()
		equal(f, "the loser's token", answer.Access, winner.Access)
		equal(f, "the grant lives", f.works(winner.Access), true)
	})
}

// A slowBody does something before it lets itself be read.
type slowBody struct {
	io.Reader
	meanwhile func()
}

func (b slowBody) Read(p []byte) (int, error) {
	b.meanwhile()
	return b.Reader.Read(p)
}

func TestARepeatThatArrivedBeforeTheNewTokenWasUsedIsAnswered(t *testing.T) {
	each(t, func(f *fixture) {
		old := f.connect()
		next := f.refresh(old.Refresh, "").ok()
		again := f.post(func(w http.ResponseWriter, r *http.Request) {
			r.Body = io.NopCloser(slowBody{r.Body, sync.OnceFunc(func() {
				f.clock.Advance(time.Millisecond)
				equal(f, "the new token", f.works(next.Access), true)
			})})
			f.ServeToken(w, r)
		}, f.refreshForm(old.Refresh, ""))
		equal(f, "the answer", again.ok().Refresh, next.Refresh)
	})
}
