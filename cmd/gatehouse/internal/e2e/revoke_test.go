package e2e

import (
	"strings"
	"testing"
)

func TestOffboardingCancelsWaitingAndRunningCallsOnEveryReplica(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		db := s.addShop()
		s = s.with("GATEHOUSE_SQL_URL=" + db.url + "?pool_max_conns=1")
		token, stays := s.member("leaver", "sql.write"), s.member("ada", "sql.read")
		first, second := s.serve().session(token), s.serve().session(token)
		first.query(addOrder)
		second.query("TABLE orders")

		barrier := db.blockOrders()
		calls := []<-chan reply{
			first.start(t.Context(), queryRequest(1, "DELETE FROM orders WHERE id > 0")),
			second.start(t.Context(), queryRequest(2, "TABLE orders")),
		}
		barrier.awaitWaiting(2)
		calls = append(calls, first.start(t.Context(), queryRequest(3, addOrder)))
		eventually(t, "the third call waits for a connection", func() bool { return strings.Count(first.server.auditLog().String(), `"DECIDED"`) == 5 })

		s.run("user", "offboard", "leaver")
		for _, call := range calls {
			(<-call).is(401)
		}
		barrier.awaitWaiting(0)
		barrier.release()
		db.wantRows("orders", 1)
		eventually(t, "the log says why each call ended", func() bool {
			return strings.Count(first.server.auditLog().String(), "its credential has ended") == len(calls)
		})
		first.server.session(stays).query("TABLE orders")
	})
}
