package e2e

import (
	"fmt"
	"testing"
)

// The table has no key, so only the journal can keep a row from being put back twice, or
// being put back although it was never deleted.
func TestAKillNeverLeavesAWrongUndo(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		db := s.addShop()
		conn := db.connect()
		s.file("policy.yaml", "table_access: {default: read_write}\napprovals: {writes: true}\nundo: {keep_days: 7}\n")
		c := newCrashSite(s, "sql.write,sql.approver")
		undo := func(plan string) reply { return c.ada.server.send("POST /api/undo/"+plan, "", bearer(c.ada.token)) }
		keeping := func(event string, atCommit bool) stop { return stop{event, "journal", "true", atCommit} }

		for n, at := range []struct {
			crash
			inUndo, applied bool
		}{
			{crash: crash{step: "while the images are stored", at: keeping("INSERT", false)}},
			{crash: crash{step: "between the images and the commit", at: keeping("INSERT", true)}},
			{crash: crash{step: "in the write's commit", at: stop{"DELETE", "cards", "true", true}, inTarget: true}, applied: true},
			{crash: crash{step: "right after the write"}, applied: true},
			{crash: crash{step: "in the undo", at: stop{"INSERT", "cards", "true", false}, inTarget: true}, inUndo: true},
			{crash: crash{step: "before the undo's commit", at: stop{"UPDATE", "journal", "NEW.state = 'undoing'", true}}, inUndo: true},
			{crash: crash{step: "in the undo's commit", at: stop{"INSERT", "cards", "true", true}, inTarget: true}, inUndo: true, applied: true},
		} {
			if at.at.atCommit && !at.inTarget && s.onSQLite() {
				continue
			}
			t.Log("killed", at.step)
			card := fmt.Sprintf("cards WHERE number = '%d'", n)
			_, err := conn.Exec(t.Context(), `INSERT INTO cards VALUES ($1)`, fmt.Sprint(n))
			must(t, err)
			plan := c.agent.held("query", object{"sql": "DELETE FROM " + card, "intent": "a test"}).text("plan_id")
			request := func() reply { return c.ada.approve(plan) }
			if at.inUndo {
				request().is(200)
				request = func() reply { return undo(plan) }
			}
			c.killDuring(request, at.crash)
			c.restart()

			// The row is gone if the write was applied, or if the undo was not.
			eventually(t, "the killed server's transaction has ended", func() (ended bool) {
				must(t, conn.QueryRow(t.Context(), `SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL)`).Scan(&ended))
				return ended
			})
			if at.applied != at.inUndo {
				db.wantRows(card, 0)
				undo(plan).is(200)
			}
			undo(plan).is(409)
			db.wantRows(card, 1)
		}
		s.run("audit", "verify")
	})
}
