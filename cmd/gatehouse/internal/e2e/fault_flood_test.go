package e2e

import (
	"context"
	"strings"
	"testing"
)

func TestOneCredentialFloodsAndAnotherWorks(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		l := newLedger(s.with("GATEHOUSE_RATE_PER_MINUTE=100"))
		srv := l.serve()
		calm, flooder := srv.session(l.token), srv.session(l.member("flooder", "sql.write"))
		works := func() {
			t.Helper()
			calm.query("SELECT count(*) AS n FROM products").want("rows.0.n", 3)
			content(l.party(calm).is(200).json(), false)
			srv.send("GET /ready", "").is(200)
		}
		works()

		large := flooder.crowd(t.Context(), 8, queryRequest(1, "SELECT 1 WHERE 'a' IN ("+strings.Repeat("'0123456789abcdef0123456789abc',", 8000)+"'a')"))
		works()
		for _, r := range large() {
			content(r.is(200).json(), false)
		}

		// Its slow writes take its share of the pool, and the others wait behind them.
		barrier := l.db.blockOrders()
		ctx, disconnect := context.WithCancel(t.Context())
		defer disconnect()
		slow := flooder.crowd(ctx, 40, queryRequest(1, addOrder))
		barrier.awaitWaiting(12)
		works()

		pings := flooder.crowd(t.Context(), 200, ping)
		works()
		limited := 0
		for _, r := range pings() {
			if r.status != 200 {
				wantWords(t, r.is(429).body, "limit of 100")
				limited++
			}
		}
		if limited == 0 {
			t.Error("200 requests passed a limit of 100")
		}

		disconnect()
		slow()
		barrier.awaitWaiting(0)
		barrier.release()
		l.wantRecovery(calm)
		l.db.wantRows("orders WHERE note = 'new'", 0)
	})
}
