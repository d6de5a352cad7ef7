package e2e

import "testing"

func TestATicketReadThroughSQLHoldsABusinessWrite(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		_, err := s.addShop().connect().Exec(t.Context(), `CREATE TABLE tickets AS SELECT 1 AS id, 'Text from outside'::text AS body`)
		must(t, err)
		s.file("policy.yaml", shopPolicy+"labels: {untrusted_columns: [public.tickets.body]}\n")
		s.person("ada", "sql.read,crm.user")
		token, srv := s.token("ada", "sql.read,crm.user"), s.serve()
		ada := srv.restLogin("ada")

		first := srv.session(token)
		first.query("SELECT id FROM tickets")
		content(first.call("lead__create", object{"title": "Before"}), false).want("status", "ok")
		first.query("SELECT * FROM tickets").want("rows.0.body", "Text from outside")

		second := srv.session(token)
		held := second.held("lead__create", object{"title": "After"})
		plan := held.text("plan_id")
		wantWords(t, held.text("reason"), "untrusted", "tickets.body")
		wantWords(t, ada.plan(plan).text("held_because"), "untrusted", "tickets.body")
		wantList(t, ada.run("lead/list", object{}).each("title"), "Before")

		ada.approve(plan).is(200)
		wantList(t, ada.run("lead/list", object{}).each("title"), "After Before")
		second.held("lead__create", object{"title": "Later"})
	})
}
